//go:build integration

// Command bench measures Silken against the targets in docs/performance.md. Run it with `make bench`.
// It expects the test bed's environment, and the silken program beside itself.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// patience bounds each wait. The longest is for the whole fleet to converge.
const patience = 90 * time.Minute

// sizes are the flags. Their defaults are the sizes that the targets are for.
type sizes struct {
	repetitions, resources, workspaces, applied, secrets, runs, rotations int
	idle                                                                  time.Duration
}

type benchmark func(context.Context, sizes, *table) error

var benchmarks = map[string]benchmark{"small": smallModule, "large": largeModule, "fleet": largeFleet, "churn": manyRuns, "leak": leak, "tracing": tracing}

func main() {
	var size sizes
	cases := flag.String("cases", "small,large,fleet,churn,leak,tracing", "which cases to run")
	flag.IntVar(&size.repetitions, "repetitions", 5, "small, large, tracing: how many times to time each thing; 0 only makes the resources")
	flag.IntVar(&size.resources, "resources", 500, "large: how many resources the module has")
	flag.IntVar(&size.workspaces, "workspaces", 5000, "fleet: how many Workspaces there are")
	flag.IntVar(&size.applied, "applied", 1, "fleet: how many of them the operator takes through a Run; the rest are copies")
	flag.IntVar(&size.secrets, "secrets", 20000, "fleet: how many unrelated Secrets there are")
	flag.DurationVar(&size.idle, "idle", time.Minute, "fleet: how long to watch the idle operator")
	flag.IntVar(&size.runs, "runs", 1000, "churn: how many Runs the Workspace has")
	flag.IntVar(&size.rotations, "rotations", 200, "leak: how many SecretRotations are asked for at once")
	flag.Parse()
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())
	if err := run(strings.Split(*cases, ","), size); err != nil {
		log.Fatal(err)
	}
}

func run(cases []string, size sizes) error {
	if os.Getenv("SILKEN_BED_IP") == "" && strings.Join(cases, ",") != "tracing" {
		return errors.New("this runs only inside the test bed: make bench")
	}
	if size.repetitions < 0 || min(size.resources, size.applied, size.secrets, size.rotations) < 1 || size.workspaces < smallFleet || size.runs < 15*checkpoints {
		return fmt.Errorf("-repetitions must be at least 0, -workspaces %d, -runs %d and every other size 1", smallFleet, 15*checkpoints)
	}
	for _, name := range cases {
		if benchmarks[name] == nil {
			return fmt.Errorf("there is no case %q: use small, large, fleet, churn, leak or tracing", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	results := &table{}
	defer results.print(os.Stdout)
	for _, name := range cases {
		if err := benchmarks[name](ctx, size, results); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func connect(config *rest.Config) (client.WithWatch, error) {
	config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// until polls, so nothing that is timed may wait with it.
func until(ctx context.Context, what string, every time.Duration, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, every, patience, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
