// Package browser drives a headless Chromium through ChromeDriver, for one test.
package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
)

// The keys that have no letter, in WebDriver's code.
const (
	Tab    = "\ue004"
	Enter  = "\ue007"
	Escape = "\ue00c"
)

// patience is generous because several tests share a small machine.
const patience = 6 * time.Minute

type fields = map[string]any

// Browser is one window.
type Browser struct {
	t       *testing.T
	session string
}

// Start needs chromedriver on PATH.
func Start(t *testing.T) *Browser {
	t.Helper()
	g := gomega.NewWithT(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).To(gomega.Succeed())
	b, driver := &Browser{t, "http://" + free.Addr().String()}, exec.Command("chromedriver", fmt.Sprint("--port=", free.Addr().(*net.TCPAddr).Port))
	flags := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync " +
		"--force-prefers-reduced-motion --window-size=1280,900 --user-data-dir=" + t.TempDir())
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	g.Expect(free.Close()).To(gomega.Succeed())
	g.Expect(driver.Start()).To(gomega.Succeed())
	t.Cleanup(func() {
		_ = b.call(http.MethodDelete, "", nil, nil) // It has no session if it failed to start.
		_, _ = driver.Process.Kill(), driver.Wait()
	})
	g.Eventually(func() error { return b.call(http.MethodGet, "/status", nil, nil) }, patience, 100*time.Millisecond).Should(gomega.Succeed())
	var made struct{ SessionID string }
	g.Expect(b.call(http.MethodPost, "/session", fields{"capabilities": fields{"alwaysMatch": fields{
		"goog:chromeOptions": fields{"args": flags}, "goog:loggingPrefs": fields{"browser": "SEVERE"},
	}}}, &made)).To(gomega.Succeed())
	b.session += "/session/" + made.SessionID
	return b
}

func (b *Browser) call(method, path string, given fields, into any) error {
	var body []byte
	if given != nil {
		body, _ = json.Marshal(given)
	}
	request, err := http.NewRequestWithContext(context.Background(), method, b.session+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct{ Value json.RawMessage }
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err != nil || response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %.300s (%w)", path, answer.Value, err)
	case into == nil:
		return nil
	}
	return json.Unmarshal(answer.Value, into)
}

// until fails with the last error, and what the page then showed.
func (b *Browser) until(try func() error) {
	b.t.Helper()
	gomega.NewWithT(b.t).Eventually(try, patience, 300*time.Millisecond).Should(gomega.Succeed(), func() string {
		return fmt.Sprint(b.Evaluate("document.body.innerText"), b.Errors())
	})
}

func (b *Browser) post(path string, given fields, into any) {
	b.t.Helper()
	if err := b.call(http.MethodPost, path, given, into); err != nil {
		b.t.Fatal(err)
	}
}

// Open loads an address.
func (b *Browser) Open(address string) {
	b.t.Helper()
	b.post("/url", fields{"url": address}, nil)
}

// Evaluate returns a JavaScript expression's value as text.
func (b *Browser) Evaluate(expression string) (value string) {
	b.t.Helper()
	b.post("/execute/sync", fields{"script": "return String(" + expression + ")", "args": []string{}}, &value)
	return value
}

// Shows waits until the elements that match a CSS selector have each fragment among their visible text.
func (b *Browser) Shows(selector string, fragments ...string) {
	b.t.Helper()
	b.until(func() error {
		shown := b.Evaluate(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent)", selector))
		for _, fragment := range fragments {
			if !strings.Contains(shown, fragment) {
				return fmt.Errorf("%s does not show %q", selector, fragment)
			}
		}
		return nil
	})
}

// Click waits for an element, and clicks it with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.until(func() error {
		var found map[string]string
		err := b.call(http.MethodPost, "/element", fields{"using": "css selector", "value": selector}, &found)
		for _, id := range found {
			err = b.call(http.MethodPost, "/element/"+id+"/click", fields{}, nil)
		}
		return err
	})
}

// Type presses keys, wherever the focus is.
func (b *Browser) Type(keys string) {
	b.t.Helper()
	var presses []fields
	for _, key := range keys {
		presses = append(presses, fields{"type": "keyDown", "value": string(key)}, fields{"type": "keyUp", "value": string(key)})
	}
	b.post("/actions", fields{"actions": []fields{{"type": "key", "id": "keyboard", "actions": presses}}}, nil)
}

// Errors are those in the console since the last call, other than a request's status.
func (b *Browser) Errors() (found []string) {
	b.t.Helper()
	var entries []struct{ Source, Message string }
	b.post("/se/log", fields{"type": "browser"}, &entries)
	for _, entry := range entries {
		if entry.Source != "network" {
			found = append(found, entry.Message)
		}
	}
	return found
}
