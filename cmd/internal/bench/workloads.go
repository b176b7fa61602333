package main

import (
	"context"
	"fmt"
)

