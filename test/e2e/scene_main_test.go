//go:build e2e

// Package e2e tests the installed operator in the test bed, through the API server,
// and reads every value back from where it should have gone.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// defaultBucket is the bed's default state location.
const defaultBucket = "tofu-state"

// bed holds the clients that all tests share.
var bed struct {
	ip        string
	config    *rest.Config
	kube      client.Client
	clientset kubernetes.Interface
	aws       aws.Config
	s3        *s3.Client
}

// suite remembers what the tests made. Namespaces stay until the end, so that the checks in afterSuite see them.
var suite struct {
	sync.Mutex
	namespaces []string
	canaries   []string
	// outputs maps the canaries that Silken hands on, such as sensitive outputs, to the only Secrets that may hold them.
	outputs map[string]*regexp.Regexp
	// inEnvironment has the canaries that a test's own pods take through their environment.
	inEnvironment map[string]bool
}

// beforeSuite and afterSuite hold the checks that span all tests.
var beforeSuite, afterSuite []func(context.Context) error

func TestMain(m *testing.M) {
	ctx := context.Background()
	if err := connect(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	err := runAll(ctx, beforeSuite)
	code := 1
	if err == nil {
		code = m.Run()
		err = runAll(ctx, afterSuite)
	}
	if code == 0 && err == nil {
		// After a failure the namespaces stay, to be looked at.
		err = removeNamespaces(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runAll(ctx context.Context, checks []func(context.Context) error) (err error) {
	for _, check := range checks {
		err = errors.Join(err, check(ctx))
	}
	return err
}

func connect(ctx context.Context) (err error) {
	if bed.ip = os.Getenv("SILKEN_BED_IP"); bed.ip == "" {
		return errors.New("these tests run only inside the test bed: make up test-e2e")
	}
	if bed.config, err = clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")); err != nil {
		return err
	}
	bed.config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if bed.kube, err = client.New(bed.config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if bed.clientset, err = kubernetes.NewForConfig(bed.config); err != nil {
		return err
	}
	if bed.aws, err = awsconfig.LoadDefaultConfig(ctx); err != nil {
		return err
	}
	bed.s3 = s3.NewFromConfig(bed.aws, func(o *s3.Options) {
		o.UsePathStyle, o.ResponseChecksumValidation = true, aws.ResponseChecksumValidationWhenRequired
	})
	return nil
}

func removeNamespaces(ctx context.Context) error {
	retain := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"deletionPolicy":"Retain"}}`))
	for _, namespace := range suite.namespaces {
		var list v1alpha1.WorkspaceList
		err := bed.kube.List(ctx, &list, client.InNamespace(namespace))
		for i := range list.Items {
			err = errors.Join(err, client.IgnoreNotFound(bed.kube.Patch(ctx, &list.Items[i], retain)))
		}
		err = errors.Join(err, client.IgnoreNotFound(bed.kube.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
		if err != nil {
			return err
		}
	}
	return nil
}
