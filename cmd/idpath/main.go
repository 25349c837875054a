// Command idpath gets a cloud identity into a workload, or says exactly why it cannot.
package main

import (
	"os"

	"github.com/idpath/idpath/internal/cli"
)

func main() { os.Exit(cli.Main()) }
