package scan

import (
	"fmt"
	"runtime/debug"
)

// Recover, when deferred, turns a panic into an error, so that a bug ends one statement and not its process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error, which is a bug in glimpse: %v\n%s", cause, debug.Stack())
	}
}
