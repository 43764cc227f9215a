apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kueuestack
spec:
  groups:
  - name: kueuestack
    # Each expression drops the pod and the reason, so that a new leader or a new reason does not restart the clock.
    rules:
    - alert: KueueStackNotReady
      expr: max by (stack) (kueuestack_stack_condition{type="Ready", status!="True"})
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: A KueueStack is not ready.
        description: >-
          KueueStack {{ $labels.stack }} has not been Ready for 15 minutes.
          Run: kubectl kueuestack status {{ $labels.stack }}
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestacknotready

    - alert: KueueStackBlockedOnAdmin
      expr: max by (stack) (kueuestack_stack_condition{type="WorkloadsBlocked", status="True", reason="NeedsAdmin"})
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Jobs will not start until an admin acts.
        description: >-
          KueueStack {{ $labels.stack }} reports jobs that their owners cannot start.
          Run: kubectl kueuestack why -A
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackblockedonadmin

    - alert: KueueStackWaitingTooLong
      expr: time() - min by (cluster_queue) (kueuestack_oldest_wait_start_timestamp_seconds{outlook="Waiting"}) > 6 * 3600
      for: 5m
      labels:
        severity: info
      annotations:
        summary: A job has waited for more than six hours.
        description: >-
          A job{{ with $labels.cluster_queue }} in ClusterQueue {{ . }}{{ end }} has waited {{ $value | humanizeDuration }}.
          Run: kubectl kueuestack why -A
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackwaitingtoolong

    - alert: KueueStackDiagnosisStale
      expr: |-
        max(kueuestack_diagnosis_stale) == 1
        or time() - max(kueuestack_diagnosis_timestamp_seconds) > 120
        or absent(kueuestack_diagnosis_stale)
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: The diagnosis of waiting jobs is out of date.
        description: >-
          The KueueStack operator has given no current diagnosis for 10 minutes.
          Its conditions, its reports and the other KueueStack alerts may be wrong.
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackdiagnosisstale

  # Each sample of a rule that ends in hours:1m is what one minute adds, so sum_over_time gives resource-hours. That
  # holds only with this interval. Each max drops the pod, so that two leaders in one minute do not count twice.
  - name: kueuestack-usage
    interval: 1m
    rules:
    - record: workload_namespace:kueuestack_reserved_hours:1m
      expr: max by (workload_namespace, cluster_queue, flavor, resource) (kueuestack_namespace_reserved) / 60

    - record: cluster_queue:kueuestack_quota_hours:1m
      expr: max by (cluster_queue, flavor, resource) (kueuestack_quota_nominal) / 60

    - record: cluster_queue:kueuestack_waiting_hours:1m
      expr: max by (cluster_queue, flavor, resource) (kueuestack_waiting_demand{outlook="Waiting"}) / 60

    - record: flavor:kueuestack_allocatable_hours:1m
      expr: max by (flavor, resource) (kueuestack_flavor_allocatable) / 60

    - record: flavor:kueuestack_idle_while_waiting_hours:1m
      expr: max by (flavor, resource, cause) (kueuestack_idle_while_waiting) / 60

    # How much more the nodes would need to hold every running and waiting job at once.
    - record: flavor:kueuestack_shortfall:sum
      expr: |-
        clamp_min(
          sum by (flavor, resource) (
            max by (cluster_queue, flavor, resource) (kueuestack_quota_reserved)
            or max by (cluster_queue, flavor, resource, outlook) (kueuestack_waiting_demand{outlook="Waiting"})
            or max by (flavor, resource, cause) (kueuestack_flavor_unusable{cause="PodsOutsideKueue"})
          )
          - max by (flavor, resource) (kueuestack_flavor_allocatable),
          0
        )

    - record: flavor:kueuestack_shortfall:bool
      expr: flavor:kueuestack_shortfall:sum > bool 0
