package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const auditLog = "logs/audit.log"

// auditPolicy leaves out the writes that never cease or store nothing: leases and reviews.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: coordination.k8s.io}, {group: authentication.k8s.io}, {group: authorization.k8s.io}]
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
`

// Write is one request to change something, whether or not it did.
type Write struct {
	Time                                   time.Time
	User, Verb                             string
	Resource, Subresource, Namespace, Name string
	DryRun                                 bool
	// Code is the HTTP status of the response.
	Code int
}

// AuditedWrites returns all writes so far, oldest first. It needs Options.Audit.
func (c *Cluster) AuditedWrites() ([]Write, error) {
	file, err := os.Open(c.path(auditLog))
	if err != nil {
		return nil, fmt.Errorf("reading the audit log, which needs Options.Audit: %w", err)
	}
	defer func() { _ = file.Close() }()
	var writes []Write
	for decoder := json.NewDecoder(file); ; {
		var event struct {
			RequestReceivedTimestamp time.Time
			RequestURI, Verb         string
			User                     struct{ Username string }
			ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
			ResponseStatus           struct{ Code int }
		}
		// The last line may be half written.
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return writes, nil
		} else if err != nil {
			return nil, err
		}
		ref := event.ObjectRef
		writes = append(writes, Write{
			Time: event.RequestReceivedTimestamp, User: event.User.Username, Verb: event.Verb,
			Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
			DryRun: strings.Contains(event.RequestURI, "dryRun="), Code: event.ResponseStatus.Code,
		})
	}
}
