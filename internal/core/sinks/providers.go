package sinks

import (
	"cmp"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
)

var detects = module.Habits{DetectsChanges: true}

// providers has a row for each write-only attribute that its provider treats in an unusual way, under the source that says so.
var providers = []module.Pair{
	// hashicorp/terraform-provider-kubernetes, kubernetes/resource_kubernetes_secret_v1.go: a create sends a map only if its
	// revision is at least 1, and an update replaces all data with the maps whose revision changed.
	row("kubernetes_secret*", "data_wo", "data_wo_revision",
		module.Habits{NeedsCompanion: true, SentTogether: true, Removes: "binary_data", ReadBy: "kubernetes_secret_v1"}),
	row("kubernetes_secret*", "binary_data_wo", "binary_data_wo_revision",
		module.Habits{NeedsCompanion: true, SentTogether: true, ReadBy: "kubernetes_secret_v1"}),

	// hashicorp/terraform-provider-helm, helm/resource_helm_release.go: Create and Update add set_wo to the release's values
	// only if the revision is above 0, or above that in state.
	row("helm_release", "set_wo", "set_wo_revision", module.Habits{NeedsCompanion: true, MustIncrease: true}),

	// Azure/terraform-provider-azapi, the schema's description of sensitive_body_version: a map with a version for each path.
	// With no map, ephemeralBodyChangeInPlan compares the body with a hash in private state.
	row("azapi_*resource", "sensitive_body", "sensitive_body_version", detects),

	// hashicorp/terraform-provider-tfe, internal/provider/resource_tfe_notification_configuration.go, modifyPlanWOVersion.
	// The provider's other write-only attributes have ordinary companions.
	row("tfe_notification_configuration", "token_wo", "", detects),
	row("tfe_notification_configuration", "url_wo", "", detects),

	// zitadel/terraform-provider-zitadel, the callers of WriteOnlyHashDiff in zitadel/helper/writeonly.go: the companion
	// is a hash that the provider computes.
	row("zitadel_*idp_*", "client_secret", "", detects),
	row("zitadel_*idp_apple", "private_key", "", detects),
	row("zitadel_*idp_ldap", "bind_password", "", detects),
	row("zitadel_*smtp*", "password", "", detects),
	row("zitadel_sms_provider_twilio", "token", "", detects),

	// hashicorp/terraform-provider-aws, waitDBClusterUpdated in its rds service: it waits for pending changes only under
	// apply_immediately. The password of an aws_db_instance is changed as soon as possible either way.
	row("aws_rds_cluster", "master_password_wo", "", module.Habits{Requires: "apply_immediately"}),
	// The DocumentDB API reference, ModifyDBCluster: without ApplyImmediately, the password waits for the maintenance window.
	row("aws_docdb_cluster", "master_password_wo", "", module.Habits{Requires: "apply_immediately"}),

	// hashicorp/terraform 1.16, internal/builtin/providers/terraform/resource_data.go: the input is copied to an output.
	row("terraform_data", "store.input", "", module.Habits{Stores: true}),
}

func row(resourceType, attribute, companion string, habits module.Habits) module.Pair {
	return module.Pair{ResourceType: resourceType, Attribute: attribute, Companion: companion, Habits: habits}
}

// pairs puts a Workspace's rows after the providers'. Each adds to what is known of its attribute.
func pairs(config *v1alpha1.Configuration) []module.Pair {
	all := append([]module.Pair{}, providers...)
	for _, own := range config.Companions {
		var h module.Habits
		for _, known := range providers {
			if known.Covers(own.ResourceType) && known.Attribute == own.Attribute {
				h = known.Habits
			}
		}
		h.DetectsChanges, h.NeedsCompanion = h.DetectsChanges || own.DetectsChanges, h.NeedsCompanion || own.NeedsCompanion
		h.MustIncrease, h.SentTogether = h.MustIncrease || own.MustIncrease, h.SentTogether || own.SentTogether
		h.Requires, h.ReadBy = cmp.Or(own.Requires, h.Requires), cmp.Or(own.ReadBy, h.ReadBy)
		all = append(all, row(own.ResourceType, own.Attribute, own.Companion, h))
	}
	return all
}
