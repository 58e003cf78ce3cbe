#include "net/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

namespace cuzk {
namespace {

// `load` gives whether OpenSSL took the file.
template <class Load>
void load_pem(const char* setting, const std::filesystem::path& path, const char* contents,
              const Load& load) try {
  File::open(path);  // Its error says why a file cannot be read.
  ERR_clear_error();
  if (load(path.c_str())) return;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  fail(ErrorCode::kInvalidInput, path.string(), " does not hold ", contents,
       reason == nullptr ? "" : concat(" (", reason, ')'));
} catch (const Error& error) {
  fail(error.code(), setting, ": ", error.what());
}

int choose_http2(SSL* /*tls*/, const uint8_t** chosen, uint8_t* length, const uint8_t* offered,
                 unsigned offered_length, void* /*data*/) {
  static constexpr std::array<uint8_t, 3> kOurs = {2, 'h', '2'};
  const int result = SSL_select_next_proto(const_cast<uint8_t**>(chosen), length, kOurs.data(),
                                           kOurs.size(), offered, offered_length);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

bool is_not_ready(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

std::optional<size_t> socket_outcome(ssize_t result) {
  if (result > 0) return result;
  return is_not_ready(result) ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

MutualTls::MutualTls(const std::filesystem::path& certificate, const std::filesystem::path& key,
                     const std::filesystem::path& client_authority)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  require(context != nullptr, ErrorCode::kIo, "OpenSSL cannot start");
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(
      context, [](char* /*to*/, int /*size*/, int /*flag*/, void* /*data*/) { return 0; });
  // The key goes first, so that one that does not match is reported as such and not as unreadable.
  load_pem("daemon.tls_key", key, "a private key in PEM, without a password",
           [&](const char* path) {
             return SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1;
           });
  load_pem("daemon.tls_cert", certificate, "a certificate in PEM", [&](const char* path) {
    return SSL_CTX_use_certificate_chain_file(context, path) == 1;
  });
  load_pem("daemon.tls_client_ca", client_authority, "a certificate in PEM", [&](const char* path) {
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(path));
    return SSL_CTX_load_verify_file(context, path) == 1;
  });
  require(SSL_CTX_check_private_key(context) == 1, ErrorCode::kInvalidInput,
          "daemon.tls_key is not the key of daemon.tls_cert");

  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP/2 forbids TLS 1.2's other ciphers. This list does not affect TLS 1.3.
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_alpn_select_cb(context, choose_http2, nullptr);
  // OpenSSL fails a client that resumes a session unless the sessions have a name.
  const ByteView name = as_bytes("cuzk");
  SSL_CTX_set_session_id_context(context, name.data(), name.size());
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
}

Channel::Channel(Descriptor socket, const std::optional<MutualTls>& tls)
    : socket_(std::move(socket)), tls_(tls ? SSL_new(tls->context_.get()) : nullptr, SSL_free) {
  if (!tls) return;
  require(tls_ != nullptr && SSL_set_fd(tls_.get(), socket_.get()) == 1, ErrorCode::kOutOfMemory,
          "OpenSSL cannot take a connection");
  SSL_set_accept_state(tls_.get());
}

std::optional<size_t> Channel::read(std::span<char> buffer) {
  if (!tls_) return socket_outcome(::read(socket_.get(), buffer.data(), buffer.size()));
  // Only whole records are taken. The rest of one would stay in OpenSSL, where epoll cannot see it.
  size_t total = 0;
  while (buffer.size() - total >= SSL3_RT_MAX_PLAIN_LENGTH) {
    ERR_clear_error();
    const std::optional<size_t> count = tls_outcome(
        SSL_read(tls_.get(), &buffer[total], SSL3_RT_MAX_PLAIN_LENGTH), read_waits_to_write_);
    if (!count) return std::nullopt;
    if (*count == 0) break;
    total += *count;
  }
  return total;
}

std::optional<size_t> Channel::write(std::string_view bytes) {
  if (!tls_) {
    const ssize_t result = ::write(socket_.get(), bytes.data(), bytes.size());
    write_waits_to_write_ = is_not_ready(result);
    return socket_outcome(result);
  }
  ERR_clear_error();
  return tls_outcome(SSL_write(tls_.get(), bytes.data(), bytes.size()), write_waits_to_write_);
}

std::optional<size_t> Channel::tls_outcome(int result, bool& waits_to_write) {
  const int error = SSL_get_error(tls_.get(), result);
  waits_to_write = error == SSL_ERROR_WANT_WRITE;
  if (error == SSL_ERROR_NONE) return result;
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  if (error == SSL_ERROR_SSL && reason != nullptr) tls_failure_ = reason;
  return std::nullopt;
}

}  // namespace cuzk
