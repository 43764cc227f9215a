# Cases for `promtool test rules`. The test writes rules.yaml from the PrometheusRule.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: a stack stays unready while its reason and the leader change
  interval: 1m
  input_series:
  - series: kueuestack_stack_condition{pod="a", stack="main", type="Ready", status="Unknown", reason="Progressing"}
    values: 1x9 stale
  - series: kueuestack_stack_condition{pod="b", stack="main", type="Ready", status="False", reason="InvalidSpec"}
    values: _x10 1x9 stale
  - series: kueuestack_stack_condition{pod="b", stack="main", type="Ready", status="True", reason="Ready"}
    values: _x20 1x10
  - series: kueuestack_stack_condition{pod="b", stack="busy", type="WorkloadsAdmitted", status="False", reason="WaitingForQuota"}
    values: 1x30
  alert_rule_test:
  - {alertname: KueueStackNotReady, eval_time: 14m}
  - alertname: KueueStackNotReady
    eval_time: 16m
    exp_alerts:
    - exp_labels: {stack: main, severity: warning}
      exp_annotations:
        summary: A KueueStack is not ready.
        description: "KueueStack main has not been Ready for 15 minutes. Run: kubectl kueuestack status main"
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestacknotready
  - {alertname: KueueStackNotReady, eval_time: 21m}

- name: only what an admin must cure alerts
  interval: 1m
  input_series:
  - series: kueuestack_stack_condition{stack="main", type="WorkloadsBlocked", status="True", reason="NeedsAdmin"}
    values: 1x19 stale
  - series: kueuestack_stack_condition{stack="team", type="WorkloadsBlocked", status="True", reason="NeedsOwner"}
    values: 1x30
  alert_rule_test:
  - {alertname: KueueStackBlockedOnAdmin, eval_time: 14m}
  - alertname: KueueStackBlockedOnAdmin
    eval_time: 16m
    exp_alerts:
    - exp_labels: {stack: main, severity: warning}
      exp_annotations:
        summary: Jobs will not start until an admin acts.
        description: "KueueStack main reports jobs that their owners cannot start. Run: kubectl kueuestack why -A"
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackblockedonadmin
  - {alertname: KueueStackBlockedOnAdmin, eval_time: 21m}

- name: a long wait alerts once for each queue, but not for held or blocked jobs or a queue that moves
  interval: 1m
  input_series:
  - series: kueuestack_oldest_wait_start_timestamp_seconds{cluster_queue="gpu", reason="WaitingForQuota", outlook="Waiting"}
    values: 0x400
  - series: kueuestack_oldest_wait_start_timestamp_seconds{cluster_queue="gpu", reason="QuotaLentOut", outlook="Waiting"}
    values: 60x400
  - series: kueuestack_oldest_wait_start_timestamp_seconds{reason="PodGroupIncomplete", outlook="Waiting"}
    values: 0x400
  - series: kueuestack_oldest_wait_start_timestamp_seconds{cluster_queue="moving", reason="WaitingForQuota", outlook="Waiting"}
    values: 0+50x400
  - series: kueuestack_oldest_wait_start_timestamp_seconds{cluster_queue="paused", reason="ClusterQueueStopped", outlook="Held"}
    values: 0x400
  - series: kueuestack_oldest_wait_start_timestamp_seconds{cluster_queue="small", reason="ExceedsMaxQuota", outlook="Blocked"}
    values: 0x400
  alert_rule_test:
  - {alertname: KueueStackWaitingTooLong, eval_time: 6h}
  - alertname: KueueStackWaitingTooLong
    eval_time: 6h10m
    exp_alerts:
    - exp_labels: {cluster_queue: gpu, severity: info}
      exp_annotations:
        summary: &long A job has waited for more than six hours.
        description: "A job in ClusterQueue gpu has waited 6h 10m 0s. Run: kubectl kueuestack why -A"
        runbook_url: &longURL https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackwaitingtoolong
    - exp_labels: {severity: info}
      exp_annotations:
        summary: *long
        description: "A job has waited 6h 10m 0s. Run: kubectl kueuestack why -A"
        runbook_url: *longURL

- name: the operator says that it cannot read the cluster
  interval: 1m
  input_series:
  - {series: 'kueuestack_diagnosis_stale{pod="a"}', values: 0x19 1x20}
  - {series: 'kueuestack_diagnosis_timestamp_seconds{pod="a"}', values: 0+60x40}
  alert_rule_test:
  - {alertname: KueueStackDiagnosisStale, eval_time: 29m}
  - alertname: KueueStackDiagnosisStale
    eval_time: 31m
    exp_alerts: &stale
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: The diagnosis of waiting jobs is out of date.
        description: >-
          The KueueStack operator has given no current diagnosis for 10 minutes.
          Its conditions, its reports and the other KueueStack alerts may be wrong.
        runbook_url: https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#kueuestackdiagnosisstale

- name: the diagnoser hangs
  interval: 1m
  input_series:
  - {series: 'kueuestack_diagnosis_stale{pod="a"}', values: 0x20}
  - {series: 'kueuestack_diagnosis_timestamp_seconds{pod="a"}', values: 0x20}
  alert_rule_test:
  - {alertname: KueueStackDiagnosisStale, eval_time: 11m}
  - {alertname: KueueStackDiagnosisStale, eval_time: 14m, exp_alerts: *stale}

- name: the operator is gone, and comes back
  interval: 1m
  input_series:
  - {series: 'kueuestack_diagnosis_stale{pod="b"}', values: _x15 0x5}
  - {series: 'kueuestack_diagnosis_timestamp_seconds{pod="b"}', values: _x15 900+60x5}
  alert_rule_test:
  - {alertname: KueueStackDiagnosisStale, eval_time: 11m, exp_alerts: *stale}
  - {alertname: KueueStackDiagnosisStale, eval_time: 16m}
