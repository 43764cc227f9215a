# Ten hours of a flavor with 16 GPUs, with a sample each minute. The test asks every query of the usage dashboard and of
# the guide at the end of them.
#
# Hours 1 to 5: red holds 8, and blue's job of 8 waits for quota beside 8 idle GPUs.
# Hours 6 to 10: both hold 8, and red has 4 more that wait. The leader changes after hour 5, and both are scraped for
# two minutes. A job of 8 GPUs is preempted after an hour under each leader.
series:
  'kueuestack_namespace_reserved{pod="a", workload_namespace="red", cluster_queue="red", flavor="h100", resource="nvidia.com/gpu"}': _ 8x301 stale
  'kueuestack_namespace_reserved{pod="b", workload_namespace="red", cluster_queue="red", flavor="h100", resource="nvidia.com/gpu"}': _x301 8x299
  'kueuestack_namespace_reserved{pod="b", workload_namespace="blue", cluster_queue="blue", flavor="h100", resource="nvidia.com/gpu"}': _x301 8x299
  'kueuestack_namespace_reserved{pod="b", workload_namespace="blue", cluster_queue="blue", flavor="h100", resource="cpu"}': _x301 99x299
  'kueuestack_quota_reserved{cluster_queue="red", flavor="h100", resource="nvidia.com/gpu"}': _ 8x599
  'kueuestack_quota_reserved{cluster_queue="blue", flavor="h100", resource="nvidia.com/gpu"}': _ 0x299 8x299
  'kueuestack_quota_nominal{cluster_queue="red", flavor="h100", resource="nvidia.com/gpu"}': _ 8x599
  'kueuestack_quota_nominal{cluster_queue="blue", flavor="h100", resource="nvidia.com/gpu"}': _ 4x599
  'kueuestack_waiting_demand{cluster_queue="blue", flavor="h100", resource="nvidia.com/gpu", outlook="Waiting"}': _ 8x299 stale
  'kueuestack_waiting_demand{cluster_queue="red", flavor="h100", resource="nvidia.com/gpu", outlook="Waiting"}': _x301 4x299
  'kueuestack_waiting_demand{cluster_queue="red", flavor="h100", resource="nvidia.com/gpu", outlook="Blocked"}': _ 1000x599
  'kueuestack_flavor_allocatable{flavor="h100", resource="nvidia.com/gpu"}': _ 16x599
  'kueuestack_flavor_unusable{flavor="h100", resource="nvidia.com/gpu", cause="NoQuota"}': _ 8x299 0x299
  'kueuestack_idle_while_waiting{flavor="h100", resource="nvidia.com/gpu", cause="Quota"}': _ 8x299 0x299
  'kueuestack_evicted_resource_seconds_total{pod="a", flavor="h100", resource="nvidia.com/gpu", reason="Preempted"}': 0x99 28800x200 stale
  'kueuestack_evicted_resource_seconds_total{pod="b", flavor="h100", resource="nvidia.com/gpu", reason="Preempted"}': _x301 0x99 28800x199
  'kueuestack_evictions_total{pod="a", cluster_queue="red", reason="Preempted"}': 0x99 1x200 stale
  'kueuestack_evictions_total{pod="b", cluster_queue="red", reason="Preempted"}': _x301 0x99 1x199
  'kueuestack_wait_seconds_bucket{cluster_queue="red", le="60"}': 0x99 5x500
  'kueuestack_wait_seconds_bucket{cluster_queue="red", le="300"}': 0x99 10x500
  'kueuestack_wait_seconds_bucket{cluster_queue="red", le="+Inf"}': 0x99 10x500
  'kueuestack_wait_seconds_count{cluster_queue="red"}': 0x99 10x500

# What each query of a panel gives, in order, by labels. Shares are rounded to twentieths, and the rest to whole numbers.
panels:
  Hours used: [{'{}': 120}]
  Share of the nodes: [{'{}': 0.75}]
  Hours waited: [{'{}': 60}]
  Hours idle while jobs waited: [{'{}': 40}]
  Hours lost to evictions: [{'{}': 16}]
  Hours of data: [{'{}': 10}]
  By namespace:
  - {'{workload_namespace="red"}': 80, '{workload_namespace="blue"}': 40}
  - {'{workload_namespace="red"}': 0.65, '{workload_namespace="blue"}': 0.35}
  By ClusterQueue:
  - {'{cluster_queue="red"}': 80, '{cluster_queue="blue"}': 40}
  - {'{cluster_queue="red"}': 80, '{cluster_queue="blue"}': 40}
  - {'{cluster_queue="red"}': 20, '{cluster_queue="blue"}': 40}
  Use by namespace: [{'{workload_namespace="red"}': 8, '{workload_namespace="blue"}': 8}]
  Waiting demand by queue: [{'{cluster_queue="red"}': 4}]
  By flavor: [{'{flavor="h100"}': 0.75}, {'{flavor="h100"}': 0.5}, {'{flavor="h100"}': 2}, {'{flavor="h100"}': 4}]
  Idle while jobs waited: [{'{cause="Quota"}': 40}]
  Shortfall: [{'{flavor="h100"}': 4}]
  Idle by cause: [{'{cause="Quota"}': 0}]
  Waits until admission: [{'{cluster_queue="red"}': 252}, {'{cluster_queue="red"}': 60}, {'{cluster_queue="red"}': 10}]
  Evictions: [{'{reason="Preempted"}': 16}, {'{reason="Preempted"}': 2}]

guide:
- {'{workload_namespace="red", flavor="h100"}': 80, '{workload_namespace="blue", flavor="h100"}': 40}
- {'{flavor="h100", cause="Quota"}': 40}
- {'{reason="Preempted"}': 16}
- {'{flavor="h100", resource="nvidia.com/gpu"}': 2}
