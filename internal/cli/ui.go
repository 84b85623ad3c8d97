package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/ui"
)

func (a *app) uiCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "ui", Short: "Open a web view of every credential and Workspace",
		Long: "Serve a web view on this machine alone, until Ctrl-C. It has your rights and no others.\n" +
			"It shows every namespace if you may see them all, unless you name one.",
		Args: takes,
	}
	port, open := command.Flags().Uint16("port", 0, "Listen on this port, and not on any that is free"), command.Flags().Bool("open", true, "Open the page in your browser")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		c, scope, err := a.scope(ctx)
		if err != nil {
			return err
		}
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return err
		}
		token := rand.Text()
		server := &http.Server{Handler: ui.New(ctx, web{c}, scope, listener.Addr().(*net.TCPAddr).Port, token), ReadHeaderTimeout: time.Minute}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		address := fmt.Sprintf("http://%s/#%s", listener.Addr(), token)
		fmt.Fprintf(a.Out, "Silken is at %s\nWhoever has that address can act as you. Ctrl-C stops it.\n", address)
		if *open {
			dir, err := os.MkdirTemp("", "silken-ui")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			go a.openBrowser(filepath.Join(dir, "open.html"), address)
		}
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return command
}

// openBrowser goes by way of a private file, since other users can read a program's arguments.
func (a *app) openBrowser(file, address string) {
	err := os.WriteFile(file, fmt.Appendf(nil, `<meta http-equiv="refresh" content="0;url=%s">`, address), 0o600)
	if err != nil || browser.OpenFile(file) != nil {
		a.warn("no browser could be started, so open that address yourself")
	}
}

// scope connects, to every namespace unless one is named or the user may not watch them all.
func (a *app) scope(ctx context.Context) (*cluster, ui.Scope, error) {
	c, err := a.connect()
	if err != nil {
		return nil, ui.Scope{}, err
	}
	config, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, ui.Scope{}, err
	}
	everywhere, err := c.in("").may(ctx, "watch", "workspaces", "")
	if everywhere && *a.kube.Namespace == "" {
		c = c.in("")
	}
	if err == nil {
		// Without Silken's CRDs, no page would be of any use.
		_, err = c.RESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind("Workspace").GroupKind())
	}
	return c, ui.Scope{Context: cmp.Or(*a.kube.Context, config.CurrentContext), User: c.self.name(ctx, c), Namespace: c.namespace}, c.explain(err)
}
