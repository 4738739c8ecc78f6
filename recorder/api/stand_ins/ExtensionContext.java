package org.junit.jupiter.api.extension;

import java.lang.reflect.Method;
import java.util.Optional;

public interface ExtensionContext {
    Class<?> getRequiredTestClass();

    Method getRequiredTestMethod();

    Optional<String> getConfigurationParameter(String key);
}
