{{- /* An operator that is confined to some namespaces installs nothing cluster-wide unless it is asked to. */}}
{{- if and (or (not .Values.namespaces) .Values.approvalPolicy.enabled) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- include "silken.policy" (dict "root" . "purpose" "copies" "match" (dict "CREATE" (list "secretrotations") "UPDATE" (list "secretrotations"))) }}
  validations:
    - message: slots and copyTo move values between Secrets, so changing them or their templates needs the verb get on the namespace's Secrets
      reason: Forbidden
      expression: >-
        !(has(object.spec.slots) || has(object.spec.copyTo))
        || (oldObject != null && object.spec.?slots == oldObject.spec.?slots && object.spec.?copyTo == oldObject.spec.?copyTo
        && object.spec.?templates == oldObject.spec.?templates)
        || authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
{{- end }}
