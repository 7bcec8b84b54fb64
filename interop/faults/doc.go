// Package faults runs franz-go through kafkatest's random faults, under its ledger. A client that was
// written without the model is what shows where the model is wrong.
package faults
