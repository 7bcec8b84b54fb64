// Package assignors holds the results of package consumer's assignors against Java's. It has only
// tests, which need mvn and a JDK on the PATH.
package assignors
