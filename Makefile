.PHONY: test e2e ci

test:
	go test ./...

e2e:
	e2e/run

ci:
	.ci/run
