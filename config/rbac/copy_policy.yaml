apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: silken-copies
spec:
  policyName: silken-copies
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: silken-copies
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
      - {apiGroups: [silken.dev], apiVersions: ["*"], operations: [CREATE], resources: [secretrotations], scope: Namespaced}
      - {apiGroups: [silken.dev], apiVersions: ["*"], operations: [UPDATE], resources: [secretrotations], scope: Namespaced}
  validations:
    - message: slots and copyTo move values between Secrets, so changing them or their templates needs the verb get on the namespace's Secrets
      reason: Forbidden
      expression: >-
        !(has(object.spec.slots) || has(object.spec.copyTo))
        || (oldObject != null && object.spec.?slots == oldObject.spec.?slots && object.spec.?copyTo == oldObject.spec.?copyTo
        && object.spec.?templates == oldObject.spec.?templates)
        || authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
