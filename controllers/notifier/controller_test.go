package notifier

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// channel is a Notifier, the Workspace db, and a server that takes what Slack or Teams documents that it takes.
type channel struct {
	*gomega.WithT
	t     *testing.T
	api   client.Client
	clock *clocktesting.FakeClock
	// code is the server's answer, or 0 for its usual one.
	code, asked int
	messages    []string
}

var named = metav1.ObjectMeta{Namespace: "shop", Name: "db"}

func newChannel(t *testing.T, spec v1alpha1.NotifierSpec) *channel {
	c := &channel{WithT: gomega.NewWithT(t), t: t, clock: clocktesting.NewFakeClock(time.Unix(1_800_000_000, 0))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		shown, err := render(spec.Type, body)
		switch c.asked++; {
		case c.code != 0:
			w.Header().Set("Retry-After", "600")
			http.Error(w, "private words", c.code)
		case err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json":
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		default:
			c.messages = append(c.messages, shown)
			w.WriteHeader(map[v1alpha1.NotifierType]int{v1alpha1.NotifierSlack: http.StatusOK, v1alpha1.NotifierTeams: http.StatusAccepted}[spec.Type])
		}
	}))
	t.Cleanup(server.Close)
	scheme := runtime.NewScheme()
	c.Expect(errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))).To(gomega.Succeed())
	spec.SecretRef.Name = named.Name
	n := &v1alpha1.Notifier{ObjectMeta: named, Spec: spec}
	c.api = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(n).WithObjects(n, &v1alpha1.Workspace{ObjectMeta: named},
		&corev1.Secret{ObjectMeta: named, Data: map[string][]byte{"address": []byte(server.URL + "/private\n")}}).Build()
	return c
}

// render is the text that a reader sees. What the service would take for markup is in «».
func render(kind v1alpha1.NotifierType, body []byte) (shown string, _ error) {
	type element struct{ Type, Text string }
	var message struct {
		Type, Text  string
		Blocks      []struct{ Text element }
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct{ Inlines []element }
			}
		}
	}
	err := json.Unmarshal(body, &message)
	if kind == v1alpha1.NotifierTeams {
		if message.Type != "message" || len(message.Attachments) != 1 || message.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" || len(body) > 28<<10 {
			return "", errors.New("not one adaptive card")
		}
		for _, block := range message.Attachments[0].Content.Body {
			shown += block.Inlines[0].Text + "\n"
		}
		return shown, err
	}
	for _, block := range message.Blocks {
		if length := len([]rune(block.Text.Text)); length == 0 || length > 3000 {
			return "", errors.New("invalid_blocks")
		}
		shown += fmt.Sprintf(map[string]string{"plain_text": "%s\n", "mrkdwn": "«%s»\n"}[block.Text.Type], block.Text.Text)
	}
	return "«" + message.Text + "»\n" + shown, err
}

func (c *channel) become(verdict condition.Verdict, plan string) (n v1alpha1.Notifier) {
	ctx, key, ws := c.t.Context(), client.ObjectKey{Namespace: named.Namespace, Name: named.Name}, &v1alpha1.Workspace{}
	c.Expect(c.api.Get(ctx, key, ws)).To(gomega.Succeed())
	verdict.Set(&ws.Status.Conditions, 1)
	ws.Status.Plan = &v1alpha1.Plan{ID: plan}
	c.Expect(c.api.Update(ctx, ws)).To(gomega.Succeed())
	// Each is a new operator, which knows only the Notifier's status.
	c.Expect((&Reconciler{Client: c.api, Reader: c.api, Clock: c.clock, Shard: labels.Everything()}).Reconcile(ctx, ctrl.Request{NamespacedName: key})).Error().To(gomega.Succeed())
	c.Expect(c.api.Get(ctx, key, &n)).To(gomega.Succeed())
	return n
}

var (
	ready   = condition.Ready.Because(v1alpha1.ReasonSucceeded, "applied")
	working = condition.Progressing.Because(v1alpha1.ReasonProgressing, "at work")
	failed  = condition.Stalled.Because(v1alpha1.ReasonApplyFailed, "<!channel> [a](https://example.com) %s", strings.Repeat("é", 9000))
	waiting = condition.Idle.Because(v1alpha1.ReasonAwaitingApproval, "a plan waits")
)

func TestAFailureThatRepeatsIsOneMessageAndItsRecoveryAnother(t *testing.T) {
	for _, kind := range []v1alpha1.NotifierType{v1alpha1.NotifierSlack, v1alpha1.NotifierTeams} {
		c := newChannel(t, v1alpha1.NotifierSpec{Type: kind})
		for _, verdict := range []condition.Verdict{ready, failed, working, failed, failed, working, ready, ready, waiting, working, waiting} {
			c.become(verdict, "one")
		}
		c.become(waiting, "two")
		for _, verdict := range []condition.Verdict{failed, condition.Retrying.Because(v1alpha1.ReasonStateLocked, "locked"), failed, ready} {
			c.become(verdict, "two")
		}
		failure, approval := gomega.MatchRegexp(`(?s)shop/db has failed.*ApplyFailed: .*kubectl silken status db -n shop`), gomega.ContainSubstring("kubectl silken approve db -n shop")
		recovery := gomega.ContainSubstring("has recovered")
		c.Expect(c.messages).To(gomega.HaveExactElements(failure, recovery, approval, approval, failure, gomega.ContainSubstring("StateLocked"), recovery))
		c.Expect(regexp.MustCompile(`«[^»]*»`).FindAllString(c.messages[0], -1)).NotTo(gomega.ContainElement(gomega.ContainSubstring("channel")))
	}
}

func TestOnlyTheChosenEventsOfTheChosenObjectsAreTold(t *testing.T) {
	for told, spec := range []v1alpha1.NotifierSpec{
		{Type: v1alpha1.NotifierSlack, Selector: metav1.LabelSelector{MatchLabels: map[string]string{"team": "bank"}}},
		{Type: v1alpha1.NotifierSlack, Events: []v1alpha1.NotifierEvent{v1alpha1.EventAwaitingApproval}},
	} {
		c := newChannel(t, spec)
		for _, verdict := range []condition.Verdict{failed, ready, waiting} {
			c.become(verdict, "one")
		}
		c.Expect(c.messages).To(gomega.HaveLen(told))
	}
}

func TestADeadEndpointShowsOnTheNotifierAndIsRetriedWithinBounds(t *testing.T) {
	for code, want := range map[int]struct{ asked, told int }{
		http.StatusBadGateway: {13, 1}, http.StatusNotFound: {13, 1}, http.StatusTooManyRequests: {3, 1}, http.StatusBadRequest: {1, 0},
	} {
		c := newChannel(t, v1alpha1.NotifierSpec{Type: v1alpha1.NotifierSlack})
		c.code = code
		for range 90 {
			reason, message, _ := condition.Explanation(c.become(failed, "").Status.Conditions)
			c.Expect(reason).To(gomega.Equal(v1alpha1.ReasonNotificationFailed))
			c.Expect(message).NotTo(gomega.ContainSubstring("private"))
			c.clock.Step(20 * time.Second)
		}
		c.Expect(c.asked).To(gomega.BeNumerically("<=", want.asked), "%d", code)
		c.code = 0
		c.clock.Step(10 * time.Minute)
		c.become(failed, "")
		c.Expect(c.messages).To(gomega.HaveLen(want.told), "%d", code)
		c.Expect(c.become(ready, "").Status.Failures).To(gomega.BeZero())
	}
}
