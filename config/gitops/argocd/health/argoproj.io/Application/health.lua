-- The health of an Application within an app-of-apps, without which sync waves do not wait.
-- One whose source cannot be read calls itself Healthy, so it must also be Synced.
local status = obj.status or {}
local health = status.health or {}
local synced = status.sync ~= nil and status.sync.status == "Synced"
if health.status == "Degraded" or (synced and (health.status == "Healthy" or health.status == "Suspended")) then
  return { status = health.status, message = health.message or "" }
end
return { status = "Progressing", message = "Waiting for the Application to be Synced and Healthy" }
