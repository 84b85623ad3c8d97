package backend

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/net/http/httpproxy"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/stateconfig"
)

// profile names the state's own credentials. A profile that is asked for by name wins over the
// environment, and only its name and file are copied into the data directory and the plan.
const profile = "silken-state"

// sessionNameLength is the most that STS allows.
const sessionNameLength = 64

func (b *Backend) loadAWS(ctx context.Context) (err error) {
	state := b.settings.State.S3
	options := []func(*config.LoadOptions) error{config.WithRegion(state.Region), config.WithHTTPClient(httpClient())}
	if state.SecretRef != nil || b.settings.Auth != nil {
		if err := b.writeCredentials(); err != nil {
			return err
		}
		options = append(options, config.WithSharedConfigProfile(profile), config.WithSharedCredentialsFiles([]string{b.credentialsFile}))
	}
	if b.aws, err = config.LoadDefaultConfig(ctx, options...); err != nil {
		return failure.New(v1alpha1.ReasonStateInvalid, "the AWS settings in the run's environment cannot be used for state: %v", err)
	}
	if b.aws.Region == "" {
		return failure.Permanent(v1alpha1.ReasonStateInvalid,
			"the region of bucket %q is not known: set state.s3.region, or AWS_REGION in env (us-east-1 suits most S3-compatible stores)", state.Bucket)
	}
	if role := state.AssumeRole; role != nil {
		b.aws.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(b.aws), role.RoleARN,
			func(options *stscreds.AssumeRoleOptions) {
				options.RoleSessionName = b.sessionName()
				if role.ExternalID != "" {
					options.ExternalID = &role.ExternalID
				}
			}))
	}
	b.s3 = s3.NewFromConfig(b.aws, func(options *s3.Options) {
		// The engine still reads AWS_S3_ENDPOINT, which the SDK does not know.
		if endpoint := cmp.Or(state.Endpoint, aws.ToString(options.BaseEndpoint), os.Getenv("AWS_S3_ENDPOINT")); endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
		options.UsePathStyle = aws.ToBool(state.UsePathStyle)
		if aws.ToBool(state.SkipS3Checksum) {
			options.RequestChecksumCalculation, options.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		}
		options.DisableLogOutputChecksumValidationSkipped = true
	})
	return nil
}

// RecordAWS is the run's own AWS configuration, for a record in Parameter Store whose state is not in S3.
// region is the record's, or empty.
func RecordAWS(ctx context.Context, region string) (aws.Config, error) {
	// Credentials from a web identity need a region too, so it is not left to the client.
	loaded, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(httpClient()), config.WithDefaultRegion(region))
	if err != nil {
		return loaded, failure.New(v1alpha1.ReasonRecordUnavailable, "the AWS settings in the run's environment cannot be used for the record: %v", err)
	}
	if loaded.Region == "" {
		return loaded, failure.Permanent(v1alpha1.ReasonRecordInvalid, "the region of the record is not known: set recordStore.ssm.region, or AWS_REGION in env")
	}
	return loaded, nil
}

// httpClient reads the proxy variables now. net/http reads them once in the life of a process.
func httpClient() *awshttp.BuildableClient {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
	})
}

func (b *Backend) writeCredentials() error {
	text := "[" + profile + "]\n"
	for _, field := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		value := strings.TrimSpace(strings.TrimPrefix(b.settings.Auth[field].Reveal(), "\uFEFF"))
		switch {
		case strings.ContainsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
			return failure.Permanent(v1alpha1.ReasonStateInvalid,
				"key %s of the Secret in state.s3.secretRef has a space or line break inside it: store the credential alone", field)
		case value != "":
			text += strings.ToLower(field) + " = " + value + "\n"
		case field != "AWS_SESSION_TOKEN":
			return failure.Permanent(v1alpha1.ReasonKeyNotFound, "the Secret in state.s3.secretRef has no value for %s: add it", field)
		}
	}
	b.credentialsFile = filepath.Join(b.settings.Scratch, "state-credentials")
	if err := os.WriteFile(b.credentialsFile, []byte(text), 0o600); err != nil {
		return fmt.Errorf("writing the state's credentials: %w", err)
	}
	return nil
}

// sessionName shows the Workspace in CloudTrail.
func (b *Backend) sessionName() string {
	name := "silken@" + b.settings.Namespace + "." + names.Label(b.settings.Workspace)
	return name[:min(len(name), sessionNameLength)]
}

// config gives the engine the same identity and store as b.aws and b.s3, even where those came from the environment.
func (b *Backend) config() stateconfig.S3 {
	state := *b.settings.State.S3
	state.Region, state.Endpoint, state.UsePathStyle = b.aws.Region, aws.ToString(b.s3.Options().BaseEndpoint), new(b.s3.Options().UsePathStyle)
	return stateconfig.S3{
		S3State: state, Namespace: b.settings.Namespace, Workspace: b.settings.Workspace,
		Session: b.sessionName(), Profile: profile, CredentialsFile: b.credentialsFile,
	}
}
