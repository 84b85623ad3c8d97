// Package gitea runs a real Gitea for one test.
package gitea

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/onsi/gomega"
)

// Owner is the administrator.
const Owner = "acme"

// password is every user's.
const password = "not-a-secret"

const settings = `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_USER = root
[server]
HTTP_ADDR = %s
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
`

// Fields is the JSON of a request.
type Fields = map[string]any

// Server is a running Gitea.
type Server struct {
	URL string
	t   *testing.T
}

// Start needs gitea on PATH.
func Start(t *testing.T, listenIP string) *Server {
	t.Helper()
	g, dir := gomega.NewWithT(t), t.TempDir()
	free, err := net.Listen("tcp", listenIP+":0")
	g.Expect(err).To(gomega.Succeed())
	s, config := &Server{URL: "http://" + free.Addr().String(), t: t}, filepath.Join(dir, "app.ini")
	g.Expect(os.WriteFile(config, fmt.Appendf(nil, settings, listenIP, free.Addr().(*net.TCPAddr).Port, s.URL), 0o600)).To(gomega.Succeed())
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gitea", append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+dir, "USER=root", "GOGC=400"), t.Output()
		return cmd
	}
	web := command("web")
	web.WaitDelay = time.Second
	g.Expect(free.Close()).To(gomega.Succeed())
	g.Expect(web.Start()).To(gomega.Succeed())
	t.Cleanup(func() { _ = web.Wait() })
	g.Eventually(func() error { return s.Try("", "GET /version", nil, nil) }, 5*time.Minute, 200*time.Millisecond).Should(gomega.Succeed())
	g.Expect(command("admin", "user", "create", "--admin", "--username", Owner, "--password", password, "--email", "owner@example.com", "--must-change-password=false").Run()).To(gomega.Succeed())
	return s
}

// Try makes a call such as "GET /user" as a user, and decodes the answer into a value or copies it to a writer.
func (s *Server) Try(user, call string, fields Fields, into any) error {
	var method, path string
	_, _ = fmt.Sscan(call, &method, &path)
	body, _ := json.Marshal(fields)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", "application/json"); user != "" {
		request.SetBasicAuth(user, password)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s: %s", call, response.Status, body)
	}
	if err != nil || into == nil {
		return err
	}
	if raw, isWriter := into.(io.Writer); isWriter {
		_, err = raw.Write(body)
		return err
	}
	return json.Unmarshal(body, into)
}

// Do is Try, and fails the test on an error.
func (s *Server) Do(user, call string, fields Fields, into any) {
	s.t.Helper()
	if err := s.Try(user, call, fields, into); err != nil {
		s.t.Fatal(err)
	}
}

// AddUser makes an ordinary user.
func (s *Server) AddUser(name string) {
	s.t.Helper()
	s.Do(Owner, "POST /admin/users", Fields{"username": name, "password": password, "email": name + "@example.com", "must_change_password": false}, nil)
}

// Commit writes files to a new branch of the user's repository infra or, if the two are one, to from. It returns the commit.
func (s *Server) Commit(user, from, branch string, files map[string]string) string {
	s.t.Helper()
	var changes []Fields
	for path, content := range files {
		changes = append(changes, Fields{"operation": "upload", "path": path, "content": base64.StdEncoding.EncodeToString([]byte(content))})
	}
	var made struct{ Commit struct{ SHA string } }
	s.Do(user, "POST /repos/"+user+"/infra/contents", Fields{"branch": from, "new_branch": branch, "files": changes}, &made)
	return made.Commit.SHA
}
