#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "libtrace/platform/paths.h"
#include "qtrtrace/status_macros.h"
#include "replay/export/tracers/other_tracers.h"
#include "replay/export/tracers/text_records.h"
#include "replay/query/name_parts.h"
#include "replay/query/output_file.h"

namespace qtrtrace {
namespace {

// QTR-tool's simulator rejects 0, so null, which also holds the statics, takes the last id.
constexpr ObjectId kQtrNullId = INT32_MAX;
// The format has no array stores. An index above all fields keeps the edge.
constexpr uint64_t kFirstElementField = uint64_t{1} << 24;

class QtrToolWriter final : public RecordObserver {
 public:
  QtrToolWriter(const Definitions& definitions, bool with_uses, std::ostream& out)
      : RecordObserver(definitions), with_uses_(with_uses), out_(out) {
    for (const Site& site : definitions.sites) {
      class_of_site_.push_back(classes_.Number(AsToken(
          site.method == kNoIndex ? "(JVM)" : definitions.methods[site.method].class_name)));
    }
    // Its readers hold numbers in 32 signed bits, and never look a thread up as an object.
    for (size_t thread = 0; thread < thread_ids_.size(); ++thread) {
      thread_ids_[thread] = kQtrNullId - 1 - thread;
    }
  }

  Hooks hooks() const override { return {.events = kAllKinds, .stores = true}; }

  void OnStore(const Store& store) override {
    const Object holder = state_->Describe(store.holder);
    if (holder.type == kNoIndex) return;
    const bool is_array = definitions_.types[holder.type].kind == TypeKind::kReferenceArray;
    const uint64_t field = is_array ? kFirstElementField + store.slot : FieldOf(holder, store.slot);
    const ObjectId value = IdOf(store.value);
    out_.Write('U', !is_array && IsStaticField(field) ? kQtrNullId : holder.id,
               value == 0 ? kQtrNullId : value, field, ThreadId(store.thread));
  }

  void OnEvent(const Event& event, ObjectIndex object, ObjectIndex /*unused*/) override {
    const uint64_t thread = ThreadId(event.thread);
    // Nothing declares null, so this shows a reader which id it is.
    if (event.position == 0) out_.Write('U', kQtrNullId, kQtrNullId, 0, thread);
    switch (event.kind) {
      case EventKind::kBirth:
      case EventKind::kSizedBirth:
        return WriteBirth(state_->Describe(object), thread);
      case EventKind::kEnter:
      case EventKind::kEnterStatic:
        return out_.Write('M', event.operand + 1, IdOf(object), thread);
      case EventKind::kExit:
      case EventKind::kUnwind:
        return out_.Write('E', event.operand + 1, thread);
      case EventKind::kRelease:
      case EventKind::kUse:
        if (with_uses_ && IdOf(object) != 0) {
          out_.Write('W', IdOf(object), class_of_site_[state_->Describe(object).site], thread);
        }
        return;
      default:
        return;
    }
  }

  absl::Status OnWatermark(const Moment& /*moment*/) override {
    if (out_of_ids_) return absl::OutOfRangeError("QTR-tool's ids end at 2^31; use --to et");
    return out_.failed() ? absl::UnavailableError("cannot write the output") : absl::OkStatus();
  }

  void WriteLists(std::ostream& classes, std::ostream& methods, std::ostream& fields) {
    for (size_t i = 0; i < definitions_.methods.size(); ++i) {
      const Method& method = definitions_.methods[i];
      classes_.Number(AsToken(method.class_name));
      const std::string name = method.name == "<init>"
                                   ? std::string(SplitAtLastDot(method.class_name).second)
                                   : method.name;
      methods << AsToken(method.class_name) << '#' << AsToken(name) << ',' << i + 1 << '\n';
    }
    for (size_t i = 0; i < field_names().size(); ++i) {
      const auto [owner, name] = SplitAtLastDot(field_names()[i]);
      fields << AsToken(std::string(owner)) << '#' << AsToken(std::string(name)) << ',' << i + 1
             << '\n';
    }
    for (size_t i = 0; i < classes_.names().size(); ++i) {
      classes << classes_.names()[i] << ',' << i + 1 << '\n';
    }
  }

 private:
  void WriteBirth(const Object& object, uint64_t thread) {
    out_of_ids_ |= object.id >= kQtrNullId - thread_ids_.size();
    const uint32_t owner = class_of_site_[object.site];
    if (definitions_.types[object.type].kind == TypeKind::kInstance) {
      out_.Write('N', object.id, object.size, owner, object.site + 1, 0, thread);
    } else {
      out_.Write('A', object.id, object.size, owner, object.site + 1, object.length, thread,
                 absl::StrCat("1,", object.length));
    }
  }

  bool with_uses_;
  RecordWriter<10> out_;
  NameNumbering classes_;
  std::vector<uint32_t> class_of_site_;
  bool out_of_ids_ = false;
};

absl::Status WriteQtrFolder(CommandContext& context, const std::filesystem::path& folder) {
  // Nested, so that all four are known to be writable before any work, and none stays if it fails.
  return WriteOutputFile(context, folder / "class.list", [&](std::ostream& classes) {
    return WriteOutputFile(context, folder / "methods.list", [&](std::ostream& methods) {
      return WriteOutputFile(context, folder / "fields.list", [&](std::ostream& fields) {
        return WriteOutputFile(context, folder / "trace", [&](std::ostream& trace) {
          QtrToolWriter writer(context.definitions(), context.Flag("uses"), trace);
          QTR_RETURN_IF_ERROR(context.Replay(writer).status());
          writer.WriteLists(classes, methods, fields);
          return absl::OkStatus();
        });
      });
    });
  });
}

}  // namespace

absl::Status ExportQtrTool(CommandContext& context) {
  const std::filesystem::path folder = context.Text("output");
  std::error_code error;
  const bool created = std::filesystem::create_directory(folder, error);
  if (error) {
    return absl::FailedPreconditionError(absl::StrCat("cannot create the folder ", folder.string(),
                                                      ": ", error.message(),
                                                      "; choose another path"));
  }
  if (created) RemoveOnSignal(folder);
  absl::Status status = WriteQtrFolder(context, folder);
  if (!status.ok() && created) std::filesystem::remove(folder, error);
  KeepOnSignal(folder);
  return status;
}

}  // namespace qtrtrace
