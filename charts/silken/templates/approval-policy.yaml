{{- if .Values.approvalPolicy.enabled }}
{{- include "silken.policy" (dict "root" . "purpose" "approval" "match" (dict "CREATE" (list "workspaces") "UPDATE" (list "workspaces"))) }}
  variables:
    - name: approver
      expression: authorizer.requestResource.check('approve').allowed()
    - name: approval
      expression: object.metadata.?annotations[?'silken.dev/approve'].orValue('')
    - name: approving
      expression: "['silken.dev/approve', 'by.silken.dev/approve']"
    - name: strictness
      expression: "{'Auto': 0, 'NonDestructive': 1, 'Manual': 2, 'Never': 3}"
    # Of the new object and then of the old, which on a create is the new one again.
    - name: gates
      expression: >-
        [object.spec, oldObject == null ? object.spec : oldObject.spec].map(spec, {
          'approval': variables.strictness[spec.approval],
          'rotationApproval': spec.?rotationApproval.orValue(spec.approval) in ['Manual', 'Never'] ? 1 : 0,
          'drift': spec.drift == 'Report' ? 1 : 0
        })
  validations:
    - message: setting silken.dev/approve needs the verb approve on this Workspace
      reason: Forbidden
      expression: >-
        variables.approval == ''
        || (oldObject != null && variables.approving.all(key, object.metadata.annotations[?key] == oldObject.metadata.?annotations[?key]))
        || variables.approver
    - message: loosening spec.approval, spec.rotationApproval or spec.drift needs the verb approve on this Workspace
      reason: Forbidden
      expression: variables.gates[0].all(gate, variables.gates[0][gate] >= variables.gates[1][gate]) || variables.approver
    {{- $minimum := .Values.approvalPolicy.minimum }}
    - message: creating a Workspace whose spec.approval is looser than {{ $minimum }} needs the verb approve
      reason: Forbidden
      expression: oldObject != null || variables.gates[0].approval >= variables.strictness.{{ $minimum }} || variables.approver
    # An annotation can only be set with the verb patch, which would otherwise let an approver change the module.
    - message: an approver who may not update this Workspace may change nothing in it but silken.dev/approve
      reason: Forbidden
      expression: >-
        oldObject == null || !variables.approver || authorizer.requestResource.check('update').allowed() || (
          object.spec == oldObject.spec
          && object.metadata.?labels == oldObject.metadata.?labels
          && object.metadata.?finalizers == oldObject.metadata.?finalizers
          && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
          && [object, oldObject].all(side, side.metadata.?annotations.orValue({}).all(key,
            key in variables.approving || object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
        )

{{- include "silken.policy" (dict "root" . "purpose" "runs" "match" (dict "CREATE" (list "runs") "UPDATE" (list "runs/status" "workspaces/status" "secretrotations/status"))) }}
  validations:
    # A runner of release 0.1 that is at work during an upgrade writes its Run's status, but may not approve its plan there.
    - message: only the operator may create a Run, approve one, or write a status
      reason: Forbidden
      expression: >-
        (request.resource.resource == 'runs' && oldObject != null
          && dyn(object).?status.?approvedPlan.orValue('') == dyn(oldObject).?status.?approvedPlan.orValue(''))
        || authorizer.group('silken.dev').resource('runs').namespace(request.namespace).check('approve').allowed()

{{- $asked := list "workspaces" "secretrotations" }}
{{- include "silken.policy" (dict "root" . "purpose" "signatures" "match" (dict "CREATE" $asked "UPDATE" $asked)) }}
  variables:
    - name: now
      expression: object.metadata.?annotations.orValue({})
    # The requests that this change makes, or signs.
    - name: made
      expression: >-
        ['requested-at', 'approve', 'operation', 'unlock', 'acknowledge', 'rollback'].map(name, 'silken.dev/' + name).filter(key,
          variables.now[?key].orValue('') != ''
          && [key, 'by.' + key].exists(part, oldObject == null || variables.now[?part] != oldObject.metadata.?annotations[?part]))
    # A restore from a backup brings other people's signatures, which whoever may impersonate could make anyway.
    - name: restoring
      expression: oldObject == null && authorizer.group('').resource('users').check('impersonate').allowed()
  validations:
    {{- $required := .Values.approvalPolicy.requireSignatures | default false }}
    - message: {{ $required | ternary "each request must be signed" "a request may be signed only" }} with your own name, in by.silken.dev/<request>, as kubectl silken does it
      reason: Forbidden
      expression: >-
        variables.made.all(key,
          variables.now[?('by.' + key)].orValue('') == variables.now[key] + ' ' + request.userInfo.username
          {{- if not $required }}
          || !variables.now[?('by.' + key)].orValue('').startsWith(variables.now[key] + ' ')
          {{- end }}
        ) || variables.restoring
{{- end }}
