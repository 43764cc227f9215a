package cli

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
)

func TestASnapshotIsCompressedIfItsNameSaysSo(t *testing.T) {
	write := func(out io.Writer) error {
		_, err := io.WriteString(out, "{}")
		return err
	}
	var plain, compressed bytes.Buffer
	if err := compressedFor("cluster.json", write)(&plain); err != nil || plain.String() != "{}" {
		t.Errorf("got %q, %v", &plain, err)
	}
	if err := compressedFor("cluster.json.gz", write)(&compressed); err != nil {
		t.Fatal(err)
	}
	in, err := gzip.NewReader(&compressed)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(in); err != nil || string(got) != "{}" {
		t.Errorf("got %q, %v", got, err)
	}
}
