package web

import "testing"

func TestOnlyLoopbackNamesPassWithoutAPassword(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "LocalHost:8080": true, "127.0.0.2:80": true, "[::1]:8080": true,
		"": false, "0.0.0.0:8080": false, "127.0.0.1.example": false, "localhost.example:8080": false,
	} {
		if isLoopback(host) != want {
			t.Errorf("%q: want %t", host, want)
		}
	}
}
