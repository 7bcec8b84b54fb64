// Package assignors holds the assignors of package consumer against Java's for their results, and
// against franz-go's for their speed. It has only tests, which need mvn and a JDK on the PATH.
package assignors
