package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 5 * time.Second

// complete completes a command's first argument with the names of one of Silken's kinds.
func (a *app) complete(kind string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeNames(command.Context(), v1alpha1.GroupVersion.WithKind(kind), "", typed)
	}
}

// completeEither completes a Workspace's name or, after rotation/, a SecretRotation's.
func (a *app) completeEither(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if prefix, _, qualified := strings.Cut(typed, "/"); qualified && len(args) == 0 && kindsByAlias[prefix] == kindRotation {
		return a.completeNames(command.Context(), v1alpha1.GroupVersion.WithKind("SecretRotation"), prefix+"/", typed)
	}
	return a.complete("Workspace")(command, args, typed)
}

func (a *app) completeNamespaces(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.completeNames(command.Context(), schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, "", typed)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return starting(typed, slices.Sorted(maps.Keys(config.Contexts)))
}

func (a *app) completeNames(ctx context.Context, of schema.GroupVersionKind, prefix, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	*a.kube.Timeout = completionTimeout.String()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(of)
	c, err := a.connect()
	if err != nil || c.List(ctx, list, client.InNamespace(c.namespace)) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var found []string
	for _, item := range list.Items {
		found = append(found, prefix+item.Name)
	}
	return starting(typed, found)
}

func starting(typed string, words []string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
}
