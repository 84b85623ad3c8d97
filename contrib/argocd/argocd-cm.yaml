# Silken's health checks and actions, as a patch for Argo CD's ConfigMap. values.yaml has the same for its Helm chart.
#
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.silken.dev_Workspace: |
    local status, ready = obj.status or {}, nil
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then ready = condition end
    end
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Silken to see this generation"}
    end
    if ready.status == "True" then
      local outputs = obj.spec.writeOutputsToSecret
      if outputs ~= nil and outputs.name ~= status.outputSecret then
        return {status = "Progressing", message = "Waiting for the outputs in Secret " .. outputs.name}
      end
      return {status = "Healthy", message = ready.message}
    end
    -- Degraded fails a sync, so a wait that ends by itself must not be Degraded.
    local waits = {
      Suspended = "Suspended", AwaitingApproval = "Suspended", DriftDetected = "Suspended", PlanOnly = "Suspended",
      Queued = "Progressing", DependencyNotReady = "Progressing", WindowClosed = "Progressing",
    }
    if status.activeRun ~= nil and (status.lastRun or {}).reason ~= "PodNotStarted" then
      -- An autoscaler may yet bring a node. If none comes, the Run fails.
      waits.PodNotStarted = "Progressing"
    end
    local health = ready.status == "False" and (waits[ready.reason] or "Degraded") or "Progressing"
    return {status = health, message = ready.reason .. ": " .. (ready.message or "")}

  resource.customizations.health.silken.dev_SecretRotation: |
    local status, ready, diverged = obj.status or {}, nil, nil
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then ready = condition end
      if condition.type == "Diverged" and condition.status == "True" then diverged = condition end
    end
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Silken to see this generation"}
    end
    if diverged ~= nil then
      return {status = "Degraded", message = "Diverged: " .. (diverged.message or "")}
    end
    if ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    end
    local waits = {Suspended = "Suspended", AwaitingApproval = "Suspended"}
    local health = ready.status == "False" and (waits[ready.reason] or "Degraded") or "Progressing"
    return {status = health, message = ready.reason .. ": " .. (ready.message or "")}

  resource.customizations.health.silken.dev_Run: |
    local status = obj.status or {}
    local byPhase = {Succeeded = "Healthy", Failed = "Degraded", Waiting = "Suspended", Held = "Suspended", Cancelled = "Suspended"}
    local health, message = byPhase[status.phase], status.phase or "Pending"
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        message = condition.reason .. ": " .. (condition.message or "")
        if health == nil and condition.status == "False" and condition.reason ~= "Queued" and condition.reason ~= "PodNotStarted" then
          health = "Degraded"
        end
      end
    end
    return {status = health or "Progressing", message = message}

  resource.customizations.actions.silken.dev_Workspace: |
    discovery.lua: |
      local status, waiting = obj.status or {}, false
      for _, condition in ipairs(status.conditions or {}) do
        waiting = waiting or condition.reason == "AwaitingApproval" or condition.reason == "DriftDetected"
      end
      waiting = waiting and (status.plan or {}).id ~= nil and status.observedGeneration == obj.metadata.generation
      return {
        approve = {disabled = not waiting, iconClass = "fa fa-fw fa-check", params = {{name = "plan"}}},
        run = {disabled = obj.spec.suspend == true, iconClass = "fa fa-fw fa-play"},
      }
    definitions:
      - name: approve
        action.lua: |
          -- Argo CD's API runs an action even while it is disabled.
          local status, waiting = obj.status or {}, false
          for _, condition in ipairs(status.conditions or {}) do
            waiting = waiting or condition.reason == "AwaitingApproval" or condition.reason == "DriftDetected"
          end
          local id, reviewed = (status.plan or {}).id, (actionParams or {}).plan or ""
          if not waiting or id == nil or status.observedGeneration ~= obj.metadata.generation then
            error("no plan is waiting for approval", 0)
          end
          if reviewed ~= "" and reviewed ~= id then
            error("plan " .. reviewed .. " is not the one that is waiting: review plan " .. id, 0)
          end
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/approve"] = id
          return obj
      - name: run
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/requested-at"] = require("os").date("!%Y-%m-%dT%XZ")
          return obj

  resource.customizations.actions.silken.dev_SecretRotation: |
    discovery.lua: |
      local spec, status = obj.spec, obj.status or {}
      local madeByWorkspace = spec.ephemeralResource ~= nil or (spec.slots ~= nil and spec.generate == nil)
      local undoable = (status.generating == true or status.replaced ~= nil) and status.rollback == nil
      return {
        rotate = {disabled = spec.suspend == true or not (spec.generate ~= nil or madeByWorkspace), iconClass = "fa fa-fw fa-key"},
        rollback = {disabled = not undoable, iconClass = "fa fa-fw fa-undo"},
        verify = {disabled = spec.verify == nil, iconClass = "fa fa-fw fa-check"},
        rewrite = {disabled = madeByWorkspace, iconClass = "fa fa-fw fa-redo"},
      }
    definitions:
      - name: rotate
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/requested-at"] = require("os").date("!%Y-%m-%dT%XZ")
          return obj
      - name: rollback
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/rollback"] = require("os").date("!%Y-%m-%dT%XZ")
          return obj
      - name: verify
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/verify"] = require("os").date("!%Y-%m-%dT%XZ")
          return obj
      - name: rewrite
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["silken.dev/rewrite"] = require("os").date("!%Y-%m-%dT%XZ")
          return obj
