-- The health of a KueueStack, in the order in which kstatus reads it. Waiting jobs do not count.
-- Argo CD runs this without Lua's string library.
local status = obj.status or {}
if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the operator to read the current spec" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local function health(verdict, name)
  local condition = conditions[name]
  return { status = verdict, message = condition.reason .. ": " .. condition.message }
end

if holds("Stalled") then
  return health("Degraded", "Stalled")
end
if obj.spec ~= nil and obj.spec.suspend then
  return { status = "Suspended", message = "spec.suspend pauses every write" }
end
if holds("Reconciling") then
  return health("Progressing", "Reconciling")
end
if holds("Ready") then
  return health("Healthy", "Ready")
end
if conditions.Ready ~= nil then
  return health("Progressing", "Ready")
end
return { status = "Progressing", message = "Waiting for the Ready condition" }
