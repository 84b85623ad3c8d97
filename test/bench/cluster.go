//go:build integration

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/silken-operator/silken/test/apiserver"
)

const (
	operatorUser = "silken"
	auditPolicy  = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - {level: Metadata, users: [` + operatorUser + `]}
`
)

// cluster is a private API server and etcd, with the real operator and a stand-in for its runners.
type cluster struct {
	dir      string
	env      *envtest.Environment
	api      client.WithWatch
	operator *process
	// undo stops what has been started, last first.
	undo []func()

	audit *os.File
	// unread is the start of a line that the API server has yet to finish.
	unread []byte
}

// start must be followed by stop, even if it fails. The cancel that it is given ends the benchmark.
func (c *cluster) start(ctx context.Context, cancel context.CancelCauseFunc) (err error) {
	if c.dir, err = os.MkdirTemp("", "silken-bench-"); err != nil {
		return err
	}
	c.undo = append(c.undo, func() { _ = os.RemoveAll(c.dir) })
	if err := c.startAPIServer(); err != nil {
		return err
	}
	for _, name := range []string{operatorUser, collectorUser} {
		if err := c.writeKubeconfig(name); err != nil {
			return err
		}
	}
	if c.audit, err = os.Open(c.path("audit.log")); err != nil {
		return err
	}
	c.undo = append(c.undo, func() { _ = c.audit.Close() })
	ctx, stop := context.WithCancel(ctx)
	c.undo = append(c.undo, stop)
	go func() {
		if err := standIn(ctx, c.api); ctx.Err() == nil {
			cancel(err)
		}
	}()
	return c.startOperator(cancel)
}

func (c *cluster) stop() {
	for i := len(c.undo) - 1; i >= 0; i-- {
		c.undo[i]()
	}
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) startAPIServer() error {
	crds, err := apiserver.CRDDirectory()
	if err = errors.Join(err, os.WriteFile(c.path("audit.yaml"), []byte(auditPolicy), 0o600)); err != nil {
		return err
	}
	c.env = &envtest.Environment{
		UseExistingCluster: new(false), CRDDirectoryPaths: []string{crds}, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: 5 * time.Minute},
		ControlPlaneStartTimeout: 5 * time.Minute, ControlPlaneStopTimeout: 2 * time.Minute,
		ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{}},
	}
	c.env.ControlPlane.Etcd.Configure().Set("quota-backend-bytes", "8000000000")
	c.env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("audit-policy-file", c.path("audit.yaml")).Set("audit-log-path", c.path("audit.log")).Set("audit-log-maxsize", "100000")
	c.undo = append(c.undo, func() {
		if err := c.env.Stop(); err != nil {
			log.Print("stopping the API server: ", err)
		}
	})
	config, err := c.env.Start()
	if err != nil {
		return err
	}
	c.api, err = connect(config)
	return err
}

func (c *cluster) writeKubeconfig(name string) error {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: []string{"system:masters"}}, nil)
	if err != nil {
		return err
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return err
	}
	return os.WriteFile(c.path(name+".kubeconfig"), kubeconfig, 0o600)
}

// traffic counts the operator's requests, refused ones too.
type traffic struct {
	reads, writes, runsCreated int
	// byKind counts them by verb and resource.
	byKind map[string]int
	// secretsRead has the names of the Secrets that were read.
	secretsRead map[string]bool
}

// listen adds the requests that the audit log has gained since the last call.
func (c *cluster) listen(heard *traffic) error {
	if heard.secretsRead == nil {
		heard.secretsRead, heard.byKind = map[string]bool{}, map[string]int{}
	}
	for lines := bufio.NewReader(c.audit); ; {
		more, err := lines.ReadBytes('\n')
		if c.unread = append(c.unread, more...); errors.Is(err, io.EOF) {
			return nil
		}
		var event struct {
			Verb      string
			ObjectRef struct{ Resource, Subresource, Name string }
		}
		if err := errors.Join(err, json.Unmarshal(c.unread, &event)); err != nil {
			return err
		}
		c.unread = nil
		heard.byKind[event.Verb+" "+path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)]++
		switch event.Verb {
		case "get", "list", "watch":
			heard.reads++
			if event.ObjectRef.Resource == "secrets" {
				heard.secretsRead[event.ObjectRef.Name] = true
			}
		default:
			heard.writes++
			if event.Verb == "create" && event.ObjectRef.Resource == "runs" {
				heard.runsCreated++
			}
		}
	}
}

// listenFor adds the requests up to the end of a span of time.
func (c *cluster) listenFor(ctx context.Context, span time.Duration, heard *traffic) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span):
		return c.listen(heard)
	}
}

// windDown lets the operator tidy up after its last Runs. One that never stops writing is given two minutes.
func (c *cluster) windDown(ctx context.Context, heard *traffic) error {
	for before, tries := -1, 0; heard.writes != before && tries < 24; tries++ {
		before = heard.writes
		if err := c.listenFor(ctx, 5*time.Second, heard); err != nil {
			return err
		}
	}
	return nil
}
