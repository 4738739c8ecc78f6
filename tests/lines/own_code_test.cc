// The guess of the user's own code, for each way to start a program.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "qtrtrace/lines.h"

namespace qtrtrace {
namespace {

struct Loaded {
  std::string
      name;  // With a `+` before it if it is the user's, and `.main` after it if it has one.
  std::string source;
};

// Returns the note.
std::string ExpectOwn(const std::string& program, const std::vector<Loaded>& classes,
                      std::vector<std::string> app = {}) {
  Definitions definitions{.run = RunInfo{.program = program, .has_stacks = true}};
  for (auto [name, source] : classes) {
    const bool has_main = name.ends_with(".main");
    name.erase(0, name.starts_with('+') ? 1 : 0).resize(name.size() - (has_main ? 5 : 0));
    definitions.call_sites.push_back({static_cast<uint32_t>(definitions.methods.size()), 1});
    definitions.methods.push_back({name, has_main ? "main" : "run", "()V", "", source});
  }
  const Lines lines(definitions, {.app = std::move(app)});
  for (uint32_t i = 0; i < classes.size(); ++i) {
    EXPECT_EQ(lines.IsOwn(lines.OfCallSite(i)), classes[i].name.starts_with('+'))
        << classes[i].name;
  }
  return lines.note();
}

TEST(OwnCodeTest, AMainClassInAFolder) {
  EXPECT_EQ(ExpectOwn("com.acme.shop.Main", {{"+com.acme.shop.Main.main", "file:/x/out/"},
                                             {"+com.acme.core.Price", "file:/x/core.jar"},
                                             {"+util.Text", "file:/x/out/"},
                                             {"com.google.common.base.Joiner", "file:/x/guava.jar"},
                                             {"javax.servlet.Filter", "file:/x/servlet.jar"},
                                             {"java.util.HashMap", ""}}),
            "Guessed that your own code is com.acme.*, util.*; --app corrects that.");
}

TEST(OwnCodeTest, AJarThatHoldsItsLibraries) {
  const std::string jar = "file:/x/all.jar";
  ExpectOwn("x/all.jar", {{"org.h2.tools.Server.main", "file:/x/h2.jar"},
                          {"+org.apache.tool.cli.Main.main", jar},
                          {"+org.apache.tool.Core", jar},
                          {"org.apache.tool.shaded.guava.Lists", jar},
                          {"org.apache.commons.io.IOUtils", jar},
                          {"kotlin.collections.CollectionsKt", jar},
                          {"okio.Buffer", jar}});
  ExpectOwn("all.jar", {{"+MainKt.main", jar},
                        {"+MainKt$main$$inlined$sortedBy$1", jar},
                        {"+model.Cart", jar},
                        {"ch.qos.logback.Logger", jar},
                        {"kotlin.text.StringsKt", jar}});
}

TEST(OwnCodeTest, AModule) {
  for (const char* source : {"file:/x/mods/shop.jar", "jrt:/shop"}) {
    ExpectOwn("shop/com.acme.Main", {{"+com.acme.Main.main", source},
                                     {"org.slf4j.Logger", "file:/x/mods/slf4j.jar"},
                                     {"com.sun.net.httpserver.Headers", "jrt:/jdk.httpserver"}});
  }
}

TEST(OwnCodeTest, SpringBoot) {
  const std::vector<std::vector<std::string>> layouts = {
      {"file:/x/a.jar", "jar:nested:/x/a.jar/!BOOT-INF/classes/!/",
       "jar:nested:/x/a.jar/!BOOT-INF/lib/l.jar!/"},
      {"file:/x/a.jar", "jar:file:/x/a.jar!/BOOT-INF/classes!/",
       "jar:file:/x/a.jar!/BOOT-INF/lib/l.jar!/"},
      {"file:/x/", "file:/x/BOOT-INF/classes/", "file:/x/BOOT-INF/lib/l.jar"}};
  for (const std::vector<std::string>& urls : layouts) {
    ExpectOwn("a.jar", {{"org.springframework.boot.loader.launch.JarLauncher.main", urls[0]},
                        {"+com.acme.App.main", urls[1]},
                        {"com.acme.App$$SpringCGLIB$$0", urls[1]},
                        {"com.acme.App$$EnhancerBySpringCGLIB$$1f", urls[1]},
                        {"com.acme.App$$Lambda/0x0001", urls[1]},
                        {"com.acme.$Proxy7", ""},
                        {"+com.acme.billing.Invoice", urls[2]},
                        {"org.springframework.web.Servlet", urls[2]}});
  }
}

TEST(OwnCodeTest, CodeInThePackagesOfItsLibrary) {
  const std::string jar = "jar:nested:/x/a.jar/!BOOT-INF/";
  ExpectOwn("a.jar", {{"+org.springframework.samples.clinic.App.main", jar + "classes/!/"},
                      {"org.springframework.web.Servlet", jar + "lib/spring-web.jar!/"}});
  ExpectOwn("org.parser.Demo", {{"+org.parser.Demo.main", "file:/x/"},
                                {"+org.parser.more.Rule", "file:/u/.m2/r/more-2-SNAPSHOT.jar"},
                                {"org.parser.Parser", "file:/u/.m2/r/parser-1.jar"}});
}

TEST(OwnCodeTest, TestRuns) {
  ExpectOwn("/x/target/surefire/surefirebooter1.jar",
            {{"org.apache.maven.surefire.booter.ForkedBooter.main", "file:/m2/booter.jar"},
             {"org.junit.jupiter.Engine", "file:/m2/junit.jar"},
             {"org.h2.tools.Server.main", "file:/m2/h2.jar"},
             {"+com.acme.CartTest", "file:/x/target/test-classes/"},
             {"com.acme.Cart$MockitoMock$1", "file:/x/target/classes/"},
             {"+com.acme.Cart", "file:/x/target/classes/"}});
  ExpectOwn("worker.org.gradle.process.internal.worker.GradleWorkerMain",
            {{"worker.org.gradle.process.internal.worker.GradleWorkerMain.main", "file:/g/w.jar"},
             {"+com.acme.CartTest", "file:/x/build/classes/java/test/"},
             {"+com.acme.Cart", "file:/x/build/libs/cart.jar"}});
  ExpectOwn("console.jar",
            {{"org.junit.platform.console.ConsoleLauncher.main", "file:/console.jar"},
             {"+com.acme.CartTest", "file:/x/tests.jar"}});
}

TEST(OwnCodeTest, ASourceFileOrAHarness) {
  ExpectOwn("jdk.compiler/com.sun.tools.javac.launcher.Main",
            {{"com.sun.tools.javac.launcher.Main.main", "jrt:/jdk.compiler"},
             {"+Demo.main", "file:/x/Demo.java"}});
  ExpectOwn("Harness", {{"+Harness.main", "file:/x/"},
                        {"org.python.util.jython.main", "file:/x/jython.jar"},
                        {"bench$py", ""}});
}

TEST(OwnCodeTest, ATraceWithoutCodeSources) {
  ExpectOwn("com.acme.Main",
            {{"+com.acme.Main.main", ""}, {"org.h2.Driver", ""}, {"javax.net.Socket", ""}});
}

TEST(OwnCodeTest, AppReplacesTheGuess) {
  EXPECT_EQ(ExpectOwn("Main",
                      {{"Main.main", "file:/x/"},
                       {"+org.h2.Driver$1", "file:/h2.jar"},
                       {"+org.h3.Row", "file:/h3.jar"},
                       {"org.h3.Row$$Lambda", "file:/h3.jar"}},
                      {"org.h2.Driver", "org.h3.*"}),
            "");
  EXPECT_THAT(ExpectOwn("Main", {{"Main.main", "file:/x/"}}, {"typo.*"}),
              testing::StartsWith("No class matches --app"));
  EXPECT_THAT(ExpectOwn("clojure.main", {{"clojure.main.main", "file:/clojure.jar"}}),
              testing::StartsWith("Found no code"));
}

}  // namespace
}  // namespace qtrtrace
