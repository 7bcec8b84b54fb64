package org.apache.kafka.common.record.internal;

/**
 * Newer releases keep their record classes in this package, and older ones in its parent. With this
 * class both packages always exist, so that one source can import both and compile against either.
 */
final class Placeholder {}
