package notice

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/text"
)

// textLimit keeps within the 3,000 characters of a block in Slack.
const textLimit = 2800

type (
	object = map[string]any
	list   = []any
)

// Request is a notice as a type of Notifier posts it. A key, if there is one, signs a Webhook's.
// In a chat, all but the title is in fields that take no markup, so a module's text cannot link or mention.
func Request(kind v1alpha1.NotifierType, n Notice, key secret.Value, now time.Time) (header http.Header, body []byte) {
	header = http.Header{"Content-Type": {"application/json"}}
	cause := condition.Cut(text.Block(n.Reason+": "+n.Message), textLimit)
	id := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, n.Namespace, "/", n.ID(), "/", n.Time.Unix())))
	var content object
	switch kind {
	case v1alpha1.NotifierSlack:
		plain := func(s string) object { return object{"type": "plain_text", "text": s, "emoji": false} }
		content = object{"text": n.Title(), "blocks": list{
			object{"type": "section", "text": object{"type": "mrkdwn", "text": "*" + n.Title() + "*", "verbatim": true}},
			object{"type": "section", "text": plain(slackText.Replace(cause))},
			object{"type": "section", "text": object{"type": "mrkdwn", "text": "`" + n.Command + "`", "verbatim": true}},
		}}
	case v1alpha1.NotifierTeams:
		plain := func(s, weight, font string) object {
			return object{"type": "RichTextBlock", "inlines": list{object{"type": "TextRun", "text": s, "weight": weight, "fontType": font}}}
		}
		content = object{"type": "message", "attachments": list{object{"contentType": "application/vnd.microsoft.card.adaptive", "content": object{
			"type": "AdaptiveCard", "version": "1.4",
			"body": list{plain(n.Title(), "Bolder", "Default"), plain(cause, "Default", "Default"), plain(n.Command, "Default", "Monospace")},
		}}}}
	case v1alpha1.NotifierWebhook:
		header.Set("Content-Type", "application/cloudevents+json; charset=utf-8")
		content = object{
			"specversion": "1.0", "id": id, "type": "dev.silken." + strings.ToLower(string(n.Event)), "time": n.Time.UTC().Format(time.RFC3339),
			"source":  fmt.Sprintf("/apis/%s/namespaces/%s/%ss", v1alpha1.GroupVersion, n.Namespace, strings.ToLower(n.Kind)),
			"subject": n.Name, "datacontenttype": "application/json", "data": n,
		}
	}
	body, _ = json.Marshal(content) // It has only text.
	if kind == v1alpha1.NotifierWebhook && !key.Empty() {
		sign(header, id, fmt.Sprint(now.Unix()), body, key)
	}
	return header, body
}

var slackText = strings.NewReplacer("<", "‹", ">", "›")

// sign follows Standard Webhooks, whose libraries take a key as whsec_ and base64. Any other text is the key as it stands.
func sign(header http.Header, id, timestamp string, body []byte, key secret.Value) {
	raw := []byte(key.Reveal())
	if encoded, prefixed := strings.CutPrefix(key.Reveal(), "whsec_"); prefixed {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			raw = decoded
		}
	}
	mac := hmac.New(sha256.New, raw)
	mac.Write(append([]byte(id+"."+timestamp+"."), body...))
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
