package gitserver

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/silken-operator/silken/test/webserver"
)

// App is a GitHub App that is installed for the account acme.
type App struct {
	// Secret is the data of its Secret.
	Secret map[string]string
	// Token is the one that it is given, and Minted counts the times.
	Token  string
	Minted atomic.Int32
}

// RequireApp admits only the token of a new App, and serves the part of GitHub's API that gives it out.
func (s *Server) RequireApp() *App {
	s.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	s.check(err)
	app, api := &App{Token: "ghs_canary" + rand.Text()}, http.NewServeMux()
	s.RequireBasicAuth("x-access-token", app.Token)
	api.HandleFunc("GET /api/v3/users/acme/installation", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": 42}`) })
	api.HandleFunc("POST /api/v3/app/installations/42/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		app.Minted.Add(1)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, app.Token, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
	origin, ca := webserver.Start(s.t, s.listenIP, true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims, func(*jwt.Token) (any, error) { return key.Public(), nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("7"), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
		if err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	}))
	app.Secret = map[string]string{
		"githubAppID": "7", "githubAppInstallationID": "42", "githubAppBaseURL": origin + "/api/v3", "ca.crt": s.CA + ca,
		"githubAppPrivateKey": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
	return app
}
