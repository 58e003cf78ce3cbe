// Owning wrappers of SQLite's connection and statement. One thread at a time may use them.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "base/error.h"

namespace cuzk {

// Every failure is an Error with code kIo. This kind means that the file itself is unsound, or
// that its tables are not those which the statement was written for.
class DamagedDatabase : public Error {
 public:
  explicit DamagedDatabase(const std::string& message) : Error(ErrorCode::kIo, message) {}
};

class Database {
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

 public:
  // It must end before the same statement is run again.
  class Rows {
   public:
    bool next() { return database_.check(sqlite3_step(statement_.get())) == SQLITE_ROW; }
    double number(int column) { return sqlite3_column_double(statement_.get(), column); }
    std::string text(int column) {
      const unsigned char* bytes = sqlite3_column_text(statement_.get(), column);
      const size_t size = sqlite3_column_bytes(statement_.get(), column);
      return bytes == nullptr ? "" : std::string(reinterpret_cast<const char*>(bytes), size);
    }

   private:
    friend class Database;
    Rows(const Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement, sqlite3_reset) {}

    const Database& database_;
    Statement statement_;
  };

  explicit Database(const std::filesystem::path& path) : path_(path) {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open(path.c_str(), &handle);
    handle_.reset(handle);
    check(code);
    sqlite3_busy_timeout(handle, 1000);
  }

  // Whether the file has been removed, renamed or replaced since it was opened.
  bool has_moved() {
    int answer = 0;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &answer);
    return answer != 0;
  }

  void execute(const char* statements) {
    check(sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr));
  }

  // A value is a number, a string or an optional one of those. Each statement is compiled once and
  // kept, so values belong among `values` and not in its text.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    sqlite3_stmt* statement = compiled(sql);
    sqlite3_clear_bindings(statement);
    Rows rows(*this, statement);
    [[maybe_unused]] int index = 0;
    (check(bind(statement, ++index, values)), ...);
    return rows;
  }

  // Runs a statement, and returns the first value that it yields, or 0.
  template <class... Values>
  double run(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.number(0) : 0;
  }

 private:
  sqlite3_stmt* compiled(const char* sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) {
      return found->second.get();
    }
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
    return statements_.emplace(sql, Statement(statement, sqlite3_finalize)).first->second.get();
  }

  static int bind(sqlite3_stmt* statement, int index, double value) {
    return sqlite3_bind_double(statement, index, value);
  }
  static int bind(sqlite3_stmt* statement, int index, const std::string& value) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the macro is SQLite's.
    return sqlite3_bind_text64(statement, index, value.data(), value.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
  template <class T>
  static int bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) {
    return value ? bind(statement, index, *value) : SQLITE_OK;  // An unbound value is NULL.
  }

  int check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    const std::string message = concat(path_.string(), ": ", sqlite3_errmsg(handle_.get()));
    for (const int damage :
         {SQLITE_CORRUPT, SQLITE_NOTADB, SQLITE_ERROR, SQLITE_CONSTRAINT, SQLITE_MISMATCH}) {
      if (code == damage) throw DamagedDatabase(message);
    }
    throw Error(ErrorCode::kIo, message);
  }

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace cuzk
