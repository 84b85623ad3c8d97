// Command app stands for an application that uses PostgreSQL, in the tests and the demo. It never prints a password.
//
//	app load [FLAGS]    opens one new connection after another, and reports each to a tally
//	app check [FLAGS]   logs in once, and exits with 0 or 1
//	app tally           counts what is reported to it
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/silken-operator/silken/test/logins"
)

const (
	// address is that of the tally, or of the readiness probe.
	address = ":8080"
	// mostAtOnce keeps a pod that catches up after a stall from using up the server's connections.
	mostAtOnce = 3
)

var (
	file       = flag.String("file", "", "read the URL from this `file` for each login, and not from $DATABASE_URL")
	onlyWith   = flag.String("only-with", "", "fail the check, or never become ready, unless the URL is the one in this `file`")
	name       = flag.String("name", "api", "what the tally calls this application")
	tally      = flag.String("tally", "", "the tally's `URL`")
	rate       = flag.Int("rate", 10, "logins a second")
	readyAfter = flag.Duration("ready-after", 0, "how long the readiness probe fails")
	linger     = flag.Duration("linger", 0, "how long logins go on after SIGTERM")
)

func main() {
	modes := map[string]func() error{"load": load, "check": check, "tally": func() error { return http.ListenAndServe(address, &logins.Tally{}) }}
	if len(os.Args) < 2 || modes[os.Args[1]] == nil {
		log.Fatal("usage: app load|check|tally [FLAGS]")
	}
	_ = flag.CommandLine.Parse(os.Args[2:]) // It exits on an error.
	if err := modes[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}

// databaseURL has the user and the password from one snapshot of the Secret.
func databaseURL() (string, error) {
	if *file == "" {
		return os.Getenv("DATABASE_URL"), nil
	}
	url, err := os.ReadFile(*file)
	return string(url), err
}

// accepted stands for an application that cannot work with a new credential.
func accepted() bool {
	if *onlyWith == "" {
		return true
	}
	url, _ := databaseURL()
	want, err := os.ReadFile(*onlyWith)
	return err == nil && url == string(want)
}

func logIn() (user string, err error) {
	url, err := databaseURL()
	if err != nil {
		return "", err
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil || url == "" {
		// The parser's own error quotes the URL.
		return "", errors.New("the URL is missing or malformed")
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return config.User, err
	}
	return config.User, conn.Close(ctx)
}

func check() error {
	user, err := logIn()
	if err != nil {
		return err
	}
	if !accepted() {
		return errors.New("this is not the URL of -only-with")
	}
	log.Printf("logged in as %s", user)
	return nil
}

func load() error {
	began := time.Now()
	go func() {
		log.Fatal(http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if time.Since(began) < *readyAfter || !accepted() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})))
	}()
	terminated, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	running, end := context.WithCancel(context.Background())
	defer end()
	context.AfterFunc(terminated, func() { time.AfterFunc(*linger, end) })

	var attempts sync.WaitGroup
	turns := make(chan struct{}, mostAtOnce)
	// A ticker would drop the logins that a busy machine delays.
	for due := began; running.Err() == nil; due = due.Add(time.Second / time.Duration(*rate)) {
		time.Sleep(time.Until(due))
		turns <- struct{}{}
		attempts.Go(func() {
			if report(attempt()) == http.StatusGone {
				end()
			}
			<-turns
		})
	}
	attempts.Wait()
	return nil
}

func attempt() logins.Attempt {
	user, err := logIn()
	made := logins.Attempt{App: *name, User: user}
	if err != nil {
		log.Print(err)
		made.Problem = err.Error()
		_, made.Refused = errors.AsType[*pgconn.PgError](err)
	}
	return made
}

// report returns only once the tally has answered.
func report(made logins.Attempt) (status int) {
	body, _ := json.Marshal(made) // Strings and a bool always encode.
	for {
		response, err := http.Post(*tally, "application/json", bytes.NewReader(body))
		if err == nil {
			_ = response.Body.Close() // It is empty.
			return response.StatusCode
		}
		log.Print(err)
		time.Sleep(time.Second)
	}
}
