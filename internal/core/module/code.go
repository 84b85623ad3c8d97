package module

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Code is the author's text of every file of every module called, for telling one configuration from another.
func (c *Config) Code() string {
	var code strings.Builder
	for _, call := range c.calls {
		for _, f := range call.dir.files {
			fmt.Fprintf(&code, "%s%s %d\n%s", call.prefix, filepath.Base(f.path), len(f.original), f.original)
		}
	}
	return code.String()
}
