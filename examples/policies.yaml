# Rules that every plan in the namespace must pass. As a ClusterPlanPolicy, they would hold in every namespace.
#
# Try them on a plan of your own:
#   tofu show -json tfplan | kubectl silken check --plan - --policy policies.yaml
apiVersion: silken.dev/v1alpha1
kind: PlanPolicy
metadata:
  name: guard-rails
spec:
  rules:
    # A replacement deletes too.
    - name: keep-databases
      expression: >-
        changes.exists(c, c.type in ['aws_db_instance', 'aws_rds_cluster', 'postgresql_database'] && 'delete' in c.actions)
      action: Deny
      message: Databases are deleted by hand.
    # Only a resource that can have tags has this attribute. tags_all includes the provider's default_tags.
    - name: owner-tag
      expression: >-
        changes.exists(c, 'create' in c.actions && has(c.after.tags)
          && ![c.after.tags, c.after.?tags_all.orValue(null)].exists(tags, tags != null && 'owner' in tags))
      action: Warn
      message: Give each new resource the tag owner.
    - name: few-deletions
      expression: changes.filter(c, 'delete' in c.actions).size() > 5
      action: RequireApproval
      message: The plan deletes more than 5 resources.
