package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Loopback is the address that the sandbox's servers listen on.
const Loopback = "127.0.0.1"

// These ports lie below the ephemeral range, so no outgoing connection takes one before its server does.
const firstPort, portCount = 20000, 10000

var handedOut sync.Map

// FreePort returns a loopback port that nothing listens on, and never the same one twice.
func FreePort() (int, error) {
	for range portCount {
		port := firstPort + rand.IntN(portCount)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", Address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free port from %d to %d", firstPort, firstPort+portCount)
}

// Address is the loopback host:port of a port.
func Address(port int) string { return fmt.Sprintf("%s:%d", Loopback, port) }
