<?xml version="1.0" encoding="UTF-8"?>
<!-- A project whose build fails when a test's memory regresses. docs/check.md has the commands. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.acme</groupId>
  <artifactId>catalog</artifactId>
  <version>1</version>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.2.5</version>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- mvn test -Dqtrtrace.lib=FOLDER, where FOLDER has qtrtrace.jar and libqtr_agent.so. -->
    <profile>
      <id>qtrtrace</id>
      <activation>
        <property><name>qtrtrace.lib</name></property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <argLine>"-agentpath:${qtrtrace.lib}/libqtr_agent.so=file=target/tests.qtr,force"</argLine>
              <additionalClasspathElements>
                <element>${qtrtrace.lib}/qtrtrace.jar</element>
              </additionalClasspathElements>
              <systemPropertyVariables>
                <junit.jupiter.extensions.autodetection.enabled>true</junit.jupiter.extensions.autodetection.enabled>
              </systemPropertyVariables>
              <!-- The first test to use a class pays for loading it. -->
              <runOrder>alphabetical</runOrder>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
