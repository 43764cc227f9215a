package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

// dataRaces looks in the logs of the operator's pods, since a manager built with -race reports a race and goes on.
func dataRaces(logsDir string) error {
	logs, err := filepath.Glob(filepath.Join(logsDir, sandbox.OperatorDeployment+"-*.log"))
	for _, path := range logs {
		text, readErr := os.ReadFile(path)
		if err = errors.Join(err, readErr); bytes.Contains(text, []byte("WARNING: DATA RACE")) {
			err = errors.Join(err, fmt.Errorf("%s reports a data race", path))
		}
	}
	return err
}
