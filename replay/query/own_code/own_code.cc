#include "replay/query/own_code/own_code.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace qtrtrace {
namespace {

using Words = std::initializer_list<std::string_view>;

bool StartsWithAny(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool ContainsAny(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

// They start the user's code, and are not it.
bool IsLauncher(std::string_view name) {
  return StartsWithAny(name, {"org.springframework.boot.loader.",
                              "org.apache.maven.",
                              "org.codehaus.plexus.",
                              "org.gradle.",
                              "worker.org.gradle.",
                              "org.junit.",
                              "junit.",
                              "org.testng.",
                              "org.scalatest.",
                              "com.intellij.rt.",
                              "org.eclipse.jdt.internal.junit",
                              "org.openjdk.jmh.",
                              "org.apache.tools.ant.",
                              "org.apache.catalina.",
                              "org.eclipse.jetty.start.",
                              "io.quarkus.",
                              "io.vertx.core.",
                              "org.jboss.modules.",
                              "org.jetbrains.kotlin.runner.",
                              "scala.tools.",
                              "sbt.",
                              "xsbt.",
                              "groovy.",
                              "org.codehaus.groovy.",
                              "clojure."});
}

// Unlike a package named `model`, it says whose it is.
bool NamesItsMaker(std::string_view name) {
  constexpr size_t kCountryLetters = 2;
  const bool has_country = name.find('.') == kCountryLetters && std::ranges::count(name, '.') > 2;
  return has_country ||
         StartsWithAny(name, {"com.",    "org.",          "net.",        "io.",        "edu.",
                              "gov.",    "dev.",          "info.",       "javax.",     "jakarta.",
                              "kotlin.", "kotlinx.",      "scala.",      "groovy",     "clojure.",
                              "akka.",   "reactor.",      "okhttp3.",    "okio.",      "retrofit2.",
                              "feign.",  "picocli.",      "joptsimple.", "javassist.", "antlr.",
                              "gnu.",    "redis.",        "software.",   "oracle.",    "oshi.",
                              "lombok.", "dagger.",       "freemarker.", "liquibase.", "junit.",
                              "spark.",  "tools.jackson."});
}

// A library that a build has moved into the packages of the jar that holds it.
bool IsRelocated(const std::string& name) {
  return ContainsAny("." + name, {".shaded.", ".shade.", ".shadow.", ".relocated.", ".repackaged.",
                                  ".thirdparty.", ".vendor.", ".vendored."});
}

// `com.acme.` for `com.acme.shop.Cart`, and empty for a class without a package.
std::string_view MakerOf(std::string_view name) {
  // These are shared by projects that have nothing to do with each other, or by a framework and
  // its samples.
  const bool is_hosted =
      StartsWithAny(name, {"org.apache.",      "org.eclipse.",  "org.codehaus.",
                           "org.jetbrains.",   "com.google.",   "com.github.",
                           "io.github.",       "io.gitlab.",    "net.sf.",
                           "net.sourceforge.", "uk.co.",        "uk.ac.",
                           "com.sun.",         "br.com.",       "au.com.",
                           "jp.co.",           "cn.com.",       "org.springframework.",
                           "org.openjdk.",     "org.jboss.",    "org.glassfish.",
                           "io.quarkus.",      "io.micronaut.", "io.vertx.",
                           "io.netty.",        "io.grpc.",      "io.helidon.",
                           "com.netflix.",     "com.alibaba.",  "com.oracle.",
                           "com.ibm.",         "com.microsoft."});
  size_t end = 0;
  for (int parts = is_hosted ? 3 : NamesItsMaker(name) ? 2 : 1; parts > 0; --parts) {
    if (const size_t dot = name.find('.', end); dot != name.npos) end = dot + 1;
  }
  return name.substr(0, end);
}

// Libraries come in jars. A folder, a source file or the classes of a packed application do not.
bool IsOwnSource(std::string_view url) {
  if (ContainsAny(url, {"BOOT-INF/classes", "WEB-INF/classes"})) return true;
  if (!url.starts_with("file:") || ContainsAny(url, {".jar!"})) return false;
  return url.ends_with('/') || url.ends_with(".java") || url.ends_with(".groovy");
}

// A released jar that a package manager has fetched.
bool IsFetched(std::string_view url) {
  return ContainsAny(url, {"/.m2/", "/.gradle/caches/", "/.ivy2/", "/coursier/", "/usr/share/"}) &&
         !ContainsAny(url, {"-SNAPSHOT"});
}

// A method of the class that the program starts in. Null if the trace shows none.
const Method* FindMain(const Definitions& definitions, const std::vector<Author>& authors) {
  const std::string& program = definitions.run->program;
  // A module's name or a jar's folder comes before the slash.
  const std::string last_part = program.substr(program.rfind('/') + 1);
  const auto find = [&](auto matches) -> const Method* {
    for (size_t i = 0; i < authors.size(); ++i) {
      const Method& method = definitions.methods[i];
      if (authors[i] != Author::kPlatform && matches(method)) return &method;
    }
    return nullptr;
  };
  const Method* main = find([&](const Method& m) { return m.class_name == last_part; });
  if (main == nullptr) {
    main = find([&](const Method& m) {
      return m.name == "main" && m.code_source.ends_with("/" + last_part);
    });
  }
  if (main == nullptr) main = find([](const Method& m) { return m.name == "main"; });
  if (main != nullptr && !IsLauncher(main->class_name)) return main;
  if (std::ranges::count(authors, Author::kUser) != 0) return nullptr;
  // All is in jars, so go by what the launcher started.
  return find([](const Method& m) {
    const bool is_test = m.class_name.ends_with("Test") || m.class_name.ends_with("Tests");
    return (m.name == "main" || is_test) && !IsLauncher(m.class_name);
  });
}

}  // namespace

bool IsOfThePlatform(const Method& method) {
  const std::string& name = method.class_name;
  const bool is_built_in = method.code_source.empty() || method.code_source.starts_with("jrt:");
  if (StartsWithAny(name, {"java.", "jdk.", "sun.", "$Proxy", "com.sun.proxy."}) ||
      (is_built_in && StartsWithAny(name, {"javax.", "com.sun.", "org.w3c.", "org.xml.sax."}))) {
    return true;
  }
  // Kotlin and Scala put `$$` into the names of the user's own classes too.
  return method.source_file == "<generated>" || name.ends_with("_ClientProxy") ||
         (name.find_first_of("$/") != name.npos &&
          ContainsAny(name,
                      {"$$Lambda", "/0x", ".$Proxy", "CGLIB$$", "$$FastClassBy", "$$EnhancerBy",
                       "$HibernateProxy", "$MockitoMock$", "$ByteBuddy$", "$auxiliary$", "_$$_"}));
}

std::vector<Author> GuessAuthors(const Definitions& definitions) {
  std::vector<Author> authors;
  std::set<std::string_view> makers;
  for (const Method& method : definitions.methods) {
    // An unpacked Spring Boot jar has its launcher in a folder.
    const bool is_own = IsOwnSource(method.code_source) &&
                        !method.class_name.starts_with("org.springframework.boot.loader.");
    authors.push_back(IsOfThePlatform(method) ? Author::kPlatform
                      : is_own                ? Author::kUser
                                              : Author::kLibrary);
    if (authors.back() == Author::kUser) makers.insert(MakerOf(method.class_name));
  }
  const Method* const main = FindMain(definitions, authors);
  if (main != nullptr) makers.insert(MakerOf(main->class_name));
  makers.erase("");

  for (size_t i = 0; i < authors.size(); ++i) {
    const Method& method = definitions.methods[i];
    const std::string& name = method.class_name;
    if (authors[i] != Author::kLibrary || name.empty()) continue;
    const bool is_beside_main = main != nullptr && method.code_source == main->code_source;
    const bool has_own_maker =
        makers.contains(MakerOf(name)) && (is_beside_main || !IsFetched(method.code_source));
    if ((has_own_maker || (is_beside_main && !NamesItsMaker(name))) && !IsRelocated(name)) {
      authors[i] = Author::kUser;
    }
  }
  return authors;
}

std::string DescribeOwnCode(const Definitions& definitions, const std::vector<Author>& authors) {
  constexpr size_t kMostGlobs = 4;
  // By maker: the package that all its classes are in or below.
  std::map<std::string_view, std::string_view> packages;
  std::set<std::string_view> classes;
  for (size_t i = 0; i < authors.size(); ++i) {
    if (authors[i] != Author::kUser) continue;
    const std::string_view name = definitions.methods[i].class_name;
    if (MakerOf(name).empty()) {
      classes.insert(name.substr(0, name.find('$', 1)));
      continue;
    }
    std::string_view& package = packages.try_emplace(MakerOf(name), name).first->second;
    package = package.substr(0, std::ranges::mismatch(package, name).in1 - package.begin());
    package = package.substr(0, package.rfind('.') + 1);
  }
  std::vector<std::string> globs;
  for (const auto& [maker, package] : packages) globs.push_back(std::string(package) + "*");
  for (const std::string_view name : classes) globs.emplace_back(name);
  if (globs.size() <= kMostGlobs) return absl::StrJoin(globs, ", ");
  return absl::StrCat(absl::StrJoin(globs.begin(), globs.begin() + kMostGlobs, ", "), " and ",
                      globs.size() - kMostGlobs, " more");
}

}  // namespace qtrtrace
