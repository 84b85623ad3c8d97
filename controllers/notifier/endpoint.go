package notifier

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/operator/notice"
)

const postTimeout = 10 * time.Second

// endpoint is where a Notifier posts. Its address is a secret, so no error has that, nor anything that the server says.
type endpoint struct {
	kind         v1alpha1.NotifierType
	address, key secret.Value
	web          *http.Client
}

func (r *Reconciler) endpoint(ctx context.Context, n *v1alpha1.Notifier) (*endpoint, error) {
	data, err := inputs.Whole(ctx, r.Reader, n.Namespace, n.Spec.SecretRef.Name, "secretRef")
	if err != nil {
		return nil, err
	}
	e := &endpoint{kind: n.Spec.Type, address: data["address"].Trimmed(), key: data["signingKey"].Trimmed()}
	if parsed, err := url.Parse(e.address.Reveal()); err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, failure.New(v1alpha1.ReasonNotifierInvalid, "Secret %q must have the key address, with an https:// or http:// URL", n.Spec.SecretRef.Name)
	}
	if e.web, err = source.NewWebClient(data["ca.crt"].Reveal()); err != nil {
		return nil, err
	}
	// A redirect would turn the request into a GET, whose success says nothing.
	e.web.Timeout, e.web.CheckRedirect = postTimeout, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return e, nil
}

type answer struct {
	err error
	// settled is true if the message is not to be sent again.
	settled    bool
	retryAfter time.Duration
}

func (e *endpoint) post(ctx context.Context, message notice.Notice, now time.Time) answer {
	failed := func(cause string) error {
		return failure.New(v1alpha1.ReasonNotificationFailed, "the message %q was not taken: %s", message.Title(), cause)
	}
	header, body := notice.Request(e.kind, message, e.key, now)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.Reveal(), bytes.NewReader(body))
	var response *http.Response
	if err == nil {
		request.Header = header
		response, err = e.web.Do(request)
	}
	if err != nil {
		return answer{err: failed("the endpoint cannot be reached; check the address, ca.crt, and that the operator may connect to it")}
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code/100 == 2:
		return answer{settled: true}
	case code == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return answer{err: failed("the endpoint asks for fewer requests"), retryAfter: time.Duration(min(seconds, 3600)) * time.Second}
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge:
		// It would be refused again, and keep every later one waiting.
		return answer{err: failed("the endpoint refused its content, so it is dropped; check spec.type"), settled: true}
	}
	return answer{err: failed("the endpoint answered with an error; check the address")}
}
