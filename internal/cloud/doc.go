// Package cloud holds one package for each cloud's behaviour, and the test that
// holds both webhooks to their recorded output.
package cloud
