package store

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

const (
	// namesPerCall is the most that GetParameters and DeleteParameters take.
	namesPerCall = 10
	// ssmAttempts is above the SDK's three, as an account's default quota is a few writes a second.
	ssmAttempts = 8
	// longestLag bounds the wait for a write to show in reads.
	longestLag = 6 * time.Second
)

// parameters is one directory of Parameter Store, whose values are never overwritten.
type parameters struct {
	ssm       *ssm.Client
	directory string
}

func newParameters(config aws.Config, region, directory string) parameters {
	return parameters{directory: directory, ssm: ssm.NewFromConfig(config, func(options *ssm.Options) {
		options.Region = cmp.Or(region, options.Region)
		// TooManyUpdates reports a concurrent request, which says nothing yet of who won.
		options.Retryer = retry.AddWithErrorCodes(options.Retryer, "TooManyUpdates")
		options.RetryMaxAttempts = ssmAttempts
	})}
}

// create reports whether the parameter now holds the value. Callers make each value unique,
// so finding it there means that this call wrote it and the reply was lost.
func (p parameters) create(ctx context.Context, name, value string) (bool, error) {
	_, err := p.ssm.PutParameter(ctx, &ssm.PutParameterInput{
		Name: aws.String(path.Join(p.directory, name)), Value: &value, Overwrite: aws.Bool(false),
		Type: types.ParameterTypeString, Tier: types.ParameterTierStandard,
	})
	if !awserror.Is(err, "ParameterAlreadyExists") {
		return err == nil, err
	}
	values, err := p.await(ctx, name)
	return values[name] == value, err
}

// get returns the values of those names that exist.
func (p parameters) get(ctx context.Context, names ...string) (map[string]string, error) {
	values := map[string]string{}
	for batch := range slices.Chunk(p.qualify(names), namesPerCall) {
		output, err := p.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: batch})
		if err != nil {
			return nil, err
		}
		for _, found := range output.Parameters {
			values[path.Base(aws.ToString(found.Name))] = aws.ToString(found.Value)
		}
	}
	return values, nil
}

// await is get for names that are known to have been created. Some are missing only if they have been removed since.
func (p parameters) await(ctx context.Context, names ...string) (values map[string]string, err error) {
	err = outwaitLag(ctx, func() (bool, error) {
		values, err = p.get(ctx, names...)
		return len(values) == len(names), err
	})
	return values, err
}

// outwaitLag repeats a read until it is current, or has had longer than Parameter Store is taken to lag.
func outwaitLag(ctx context.Context, read func() (current bool, err error)) error {
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		if current, err := read(); current || err != nil || pause > longestLag/2 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// list may lag behind create and remove.
func (p parameters) list(ctx context.Context) ([]string, error) {
	var names []string
	for pages := ssm.NewGetParametersByPathPaginator(p.ssm, &ssm.GetParametersByPathInput{Path: &p.directory}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, found := range page.Parameters {
			names = append(names, path.Base(aws.ToString(found.Name)))
		}
	}
	return names, nil
}

// remove deletes those names that exist, in no particular order.
func (p parameters) remove(ctx context.Context, names ...string) error {
	for batch := range slices.Chunk(p.qualify(names), namesPerCall) {
		if _, err := p.ssm.DeleteParameters(ctx, &ssm.DeleteParametersInput{Names: batch}); err != nil {
			return err
		}
	}
	return nil
}

func (p parameters) qualify(names []string) []string {
	qualified := make([]string, len(names))
	for i, name := range names {
		qualified[i] = path.Join(p.directory, name)
	}
	return qualified
}
