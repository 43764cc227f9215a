---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: admissionreports.kueuestack.io
spec:
  group: kueuestack.io
  names:
    kind: AdmissionReport
    listKind: AdmissionReportList
    plural: admissionreports
    shortNames:
    - admreport
    singular: admissionreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.workloads.pending
      name: Pending
      type: integer
    - jsonPath: .status.workloads.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.diagnoses[0].reason
      name: Top Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.diagnoses[0].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AdmissionReport tells the owners of a namespace why their jobs wait. The operator writes it while something
          waits there and removes it when nothing does. It names no other namespace, job or queue.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          status:
            description: status is the whole report. It is no subresource, so that
              one write makes a report.
            properties:
              conditions:
                description: conditions are WorkloadsAdmitted, WorkloadsBlocked and
                  PodsRunning.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              diagnoses:
                description: |-
                  diagnoses are groups of like jobs that wait for one cause: Blocked, then Held, then Waiting, and within
                  each the largest first. If not all fit, the namespaces share the room.
                items:
                  description: Diagnosis is a group of like jobs that wait for one
                    cause.
                  properties:
                    clusterQueue:
                      description: clusterQueue is the queue that the jobs wait in,
                        if they reach one.
                      maxLength: 253
                      type: string
                    count:
                      description: count is the number of jobs in the group.
                      format: int32
                      type: integer
                    examples:
                      description: examples are the jobs that have waited longest,
                        as their owners know them.
                      items:
                        description: ObjectReference names an object.
                        properties:
                          apiVersion:
                            description: apiVersion is the object's API group and
                              version.
                            maxLength: 317
                            type: string
                          kind:
                            description: kind is the object's kind.
                            maxLength: 63
                            type: string
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            type: string
                          namespace:
                            description: namespace is unset for a cluster-scoped object.
                            maxLength: 63
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    fix:
                      description: fix is the least change that would start the jobs.
                      properties:
                        actor:
                          description: 'actor is who can make the change: the job''s
                            Owner or the cluster''s Admin.'
                          maxLength: 32
                          type: string
                        patch:
                          description: patch makes the change, where one patch can.
                          properties:
                            body:
                              description: body is the value of --patch.
                              maxLength: 4096
                              type: string
                            target:
                              description: target is the object to patch.
                              properties:
                                apiVersion:
                                  description: apiVersion is the object's API group
                                    and version.
                                  maxLength: 317
                                  type: string
                                kind:
                                  description: kind is the object's kind.
                                  maxLength: 63
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  type: string
                                namespace:
                                  description: namespace is unset for a cluster-scoped
                                    object.
                                  maxLength: 63
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type:
                              description: 'type is the value of --type: json or merge.'
                              maxLength: 32
                              type: string
                          required:
                          - body
                          - target
                          - type
                          type: object
                        summary:
                          description: summary says what to change.
                          maxLength: 2048
                          type: string
                      required:
                      - actor
                      - summary
                      type: object
                    forecast:
                      description: forecast is that of the group's job that is expected
                        to start first.
                      properties:
                        after:
                          description: after has jobs whose end lets this one in,
                            the last to end first. An AdmissionReport names only those
                            of its own namespace.
                          items:
                            description: ObjectReference names an object.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        basis:
                          description: |-
                            basis is the weakest source of the run times that the forecast rests on: Annotation, CronJob, LikeJobs, Queue or
                            TimeLimit. It is Preemption or Backoff if no job needs to end.
                          maxLength: 32
                          type: string
                        checks:
                          description: checks says that the job must then still pass
                            admission checks, whose time is not included.
                          type: boolean
                        earliest:
                          description: earliest begins the range, which is meant to
                            hold the true time in 8 cases of 10.
                          format: date-time
                          type: string
                        latest:
                          description: latest ends the range. It is unset if the job
                            may have to wait for one whose end is not known.
                          format: date-time
                          type: string
                        omittedAfter:
                          description: omittedAfter counts the other such jobs.
                          format: int32
                          type: integer
                        runs:
                          description: runs is the number of finished jobs in that
                            source.
                          format: int32
                          type: integer
                        start:
                          description: start is the time that is as likely to be too
                            early as too late.
                          format: date-time
                          type: string
                      required:
                      - basis
                      - earliest
                      - start
                      type: object
                    message:
                      description: message gives the cause with its objects and numbers.
                        The wording may change.
                      maxLength: 2048
                      type: string
                    noForecast:
                      description: noForecast says why some or all of the jobs have
                        no forecast, and what would give one. Only an AdmissionReport
                        has it.
                      maxLength: 2048
                      type: string
                    outlook:
                      description: outlook is Waiting (clears by itself), Blocked
                        (needs a change) or Held (paused on purpose).
                      maxLength: 32
                      type: string
                    ownerFix:
                      description: ownerFix is what the jobs' owner can do instead,
                        if fix is for an admin. Only an AdmissionReport has it.
                      properties:
                        actor:
                          description: 'actor is who can make the change: the job''s
                            Owner or the cluster''s Admin.'
                          maxLength: 32
                          type: string
                        patch:
                          description: patch makes the change, where one patch can.
                          properties:
                            body:
                              description: body is the value of --patch.
                              maxLength: 4096
                              type: string
                            target:
                              description: target is the object to patch.
                              properties:
                                apiVersion:
                                  description: apiVersion is the object's API group
                                    and version.
                                  maxLength: 317
                                  type: string
                                kind:
                                  description: kind is the object's kind.
                                  maxLength: 63
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  type: string
                                namespace:
                                  description: namespace is unset for a cluster-scoped
                                    object.
                                  maxLength: 63
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type:
                              description: 'type is the value of --type: json or merge.'
                              maxLength: 32
                              type: string
                          required:
                          - body
                          - target
                          - type
                          type: object
                        summary:
                          description: summary says what to change.
                          maxLength: 2048
                          type: string
                      required:
                      - actor
                      - summary
                      type: object
                    preempted:
                      description: preempted are those of them that were preempted
                        last.
                      items:
                        description: PreemptedJob is a job that Kueue has evicted
                          to make room for another.
                        properties:
                          by:
                            description: by is the job that got the quota, while it
                              holds or awaits it. An AdmissionReport has it only for
                              a job of its own namespace.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          cause:
                            description: cause is Kueue's reason, such as InCohortReclamation.
                            maxLength: 128
                            type: string
                          job:
                            description: job is the job as its owner knows it.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          message:
                            description: message says all this, and how often the
                              job has been preempted. The wording may change.
                            maxLength: 2048
                            type: string
                          time:
                            description: time is when it was preempted.
                            format: date-time
                            type: string
                        required:
                        - job
                        - message
                        - time
                        type: object
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    preemptedCount:
                      description: preemptedCount is the number of jobs in the group
                        that wait because they were preempted.
                      format: int32
                      type: integer
                    preemptionRefusal:
                      description: |-
                        preemptionRefusal is what keeps the jobs from preempting others: Policy, Priority, FairShare, InactiveQueue or
                        NoCandidates. The message has the numbers.
                      maxLength: 32
                      type: string
                    reason:
                      description: reason names the cause. More may be added.
                      maxLength: 128
                      type: string
                    sizes:
                      description: sizes has the resources in which the jobs differ.
                        The message then gives the numbers of the largest job.
                      items:
                        description: SizeRange is the least and the most that one
                          job of a group asks for, over all its pods.
                        properties:
                          max:
                            anyOf:
                            - type: integer
                            - type: string
                            description: max is the most that a job asks for.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          min:
                            anyOf:
                            - type: integer
                            - type: string
                            description: min is the least that a job asks for.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          resource:
                            description: resource is the name of a resource, or pods
                              for their number.
                            maxLength: 317
                            type: string
                        required:
                        - max
                        - min
                        - resource
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    stage:
                      description: 'stage is how far the jobs have come: Submission,
                        Queue, Quota, Checks or Pods.'
                      maxLength: 32
                      type: string
                    waitingSince:
                      description: waitingSince is when the job that has waited longest
                        began to wait.
                      format: date-time
                      type: string
                  required:
                  - count
                  - message
                  - outlook
                  - reason
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              forecasts:
                description: forecasts says when the jobs are expected to start, the
                  soonest first. For a job that is not here, see noForecast in its
                  diagnosis.
                items:
                  description: JobForecast is the Forecast of one Workload.
                  properties:
                    after:
                      description: after has jobs whose end lets this one in, the
                        last to end first. An AdmissionReport names only those of
                        its own namespace.
                      items:
                        description: ObjectReference names an object.
                        properties:
                          apiVersion:
                            description: apiVersion is the object's API group and
                              version.
                            maxLength: 317
                            type: string
                          kind:
                            description: kind is the object's kind.
                            maxLength: 63
                            type: string
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            type: string
                          namespace:
                            description: namespace is unset for a cluster-scoped object.
                            maxLength: 63
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    basis:
                      description: |-
                        basis is the weakest source of the run times that the forecast rests on: Annotation, CronJob, LikeJobs, Queue or
                        TimeLimit. It is Preemption or Backoff if no job needs to end.
                      maxLength: 32
                      type: string
                    checks:
                      description: checks says that the job must then still pass admission
                        checks, whose time is not included.
                      type: boolean
                    earliest:
                      description: earliest begins the range, which is meant to hold
                        the true time in 8 cases of 10.
                      format: date-time
                      type: string
                    latest:
                      description: latest ends the range. It is unset if the job may
                        have to wait for one whose end is not known.
                      format: date-time
                      type: string
                    omittedAfter:
                      description: omittedAfter counts the other such jobs.
                      format: int32
                      type: integer
                    runs:
                      description: runs is the number of finished jobs in that source.
                      format: int32
                      type: integer
                    start:
                      description: start is the time that is as likely to be too early
                        as too late.
                      format: date-time
                      type: string
                    workload:
                      description: workload is the name of the Workload.
                      maxLength: 253
                      type: string
                  required:
                  - basis
                  - earliest
                  - start
                  - workload
                  type: object
                maxItems: 300
                type: array
                x-kubernetes-list-type: atomic
              index:
                description: |-
                  index leads from a job to its group. Each entry belongs to the diagnosis at the same position, and holds a key
                  of 8 characters for each of its jobs, but for those that remainders covers.
                items:
                  maxLength: 800000
                  type: string
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              lastUpdateTime:
                description: lastUpdateTime is when the operator last changed the
                  report. It does not move while nothing changes.
                format: date-time
                type: string
              omittedDiagnoses:
                description: omittedDiagnoses counts the groups that did not fit.
                format: int32
                type: integer
              remainders:
                description: remainders gives the group of the jobs that the index
                  leaves out, for each LocalQueue in which many wait.
                items:
                  description: Remainder is the Workloads of one LocalQueue that are
                    not in the index, hold no quota, and are not evicted.
                  properties:
                    createdBefore:
                      description: createdBefore leaves out the Workloads that were
                        created at this time or later.
                      format: date-time
                      type: string
                    diagnosis:
                      description: diagnosis is the position of their group in diagnoses,
                        counted from 0.
                      format: int32
                      type: integer
                    localQueue:
                      description: localQueue is their spec.queueName.
                      maxLength: 253
                      type: string
                  required:
                  - createdBefore
                  - diagnosis
                  - localQueue
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              workloads:
                description: workloads counts the unfinished jobs. It is unset until
                  they have been read.
                properties:
                  admitted:
                    description: admitted jobs hold quota and have passed their checks.
                    format: int32
                    type: integer
                  blocked:
                    description: blocked jobs will not start until a person acts.
                    format: int32
                    type: integer
                  pending:
                    description: pending jobs wait for admission, whatever their outlook.
                      Those that have no Workload yet are included.
                    format: int32
                    type: integer
                required:
                - admitted
                - blocked
                - pending
                type: object
            type: object
        required:
        - metadata
        type: object
        x-kubernetes-validations:
        - message: the report of a namespace is named admission
          rule: self.metadata.name == 'admission'
    served: true
    storage: true
    subresources: {}
