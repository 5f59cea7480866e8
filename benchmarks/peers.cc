// The eight ciphers from Crypto++ and OpenSSL, in scalar code: an independent oracle, and the native peers.
//     peers cryptopp|openssl CIPHER encrypt|decrypt|time KEY NONCE < input > output
// KEY and NONCE are hexadecimal. `time` writes the output of one call and then a cs_timing.
#define CRYPTOPP_ENABLE_NAMESPACE_WEAK 1
#define OPENSSL_SUPPRESS_DEPRECATED
#include <cryptopp/aes.h>
#include <cryptopp/arc4.h>
#include <cryptopp/blowfish.h>
#include <cryptopp/cpu.h>
#include <cryptopp/des.h>
#include <cryptopp/idea.h>
#include <cryptopp/mars.h>
#include <cryptopp/modes.h>
#include <cryptopp/rc6.h>
#include <cryptopp/twofish.h>
#include <openssl/aes.h>
#include <openssl/blowfish.h>
#include <openssl/des.h>
#include <openssl/rc4.h>

#include <array>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

extern "C" {
#include "native/timer.h"
}

namespace {

using Bytes = std::vector<unsigned char>;
using Pass = std::function<void()>;

struct Job {
  Bytes key, nonce, in, out;
  bool encrypts = true;
};

Bytes from_hex(const std::string& text) {
  Bytes bytes;
  for (size_t at = 0; at < text.size(); at += 2) bytes.push_back(std::stoi(text.substr(at, 2), nullptr, 16));
  return bytes;
}

template <typename Stream, typename... Arguments>
Pass cryptopp_pass(Job& job, Arguments... arguments) {
  static Stream stream(job.key.data(), job.key.size(), arguments...);
  return [&job] { stream.ProcessData(job.out.data(), job.in.data(), job.in.size()); };
}

template <typename Cipher>
Pass cryptopp_cbc(Job& job) {
  using Mode = CryptoPP::CBC_Mode<Cipher>;
  return job.encrypts ? cryptopp_pass<typename Mode::Encryption>(job, job.nonce.data())
                      : cryptopp_pass<typename Mode::Decryption>(job, job.nonce.data());
}

Pass cryptopp_rijndael(Job& job) {
  CryptoPP::DetectX86Features();
  CryptoPP::g_hasAESNI = false;
  return cryptopp_cbc<CryptoPP::AES>(job);
}

Pass openssl_3des(Job& job) {
  std::array<DES_key_schedule, 3> keys{};
  for (size_t at = 0; at < keys.size(); ++at) {
    DES_set_key_unchecked(reinterpret_cast<const_DES_cblock*>(&job.key[8 * at]), &keys[at]);
  }
  return [&job, keys]() mutable {
    DES_ede3_cbc_encrypt(job.in.data(), job.out.data(), std::ssize(job.in), keys.data(), &keys[1], &keys[2],
                         reinterpret_cast<DES_cblock*>(job.nonce.data()), job.encrypts ? 1 : 0);
  };
}

Pass openssl_blowfish(Job& job) {
  BF_KEY key;
  BF_set_key(&key, static_cast<int>(job.key.size()), job.key.data());
  return [&job, key] {
    BF_cbc_encrypt(job.in.data(), job.out.data(), std::ssize(job.in), &key, job.nonce.data(), job.encrypts ? 1 : 0);
  };
}

Pass openssl_rc4(Job& job) {
  RC4_KEY key;
  RC4_set_key(&key, static_cast<int>(job.key.size()), job.key.data());
  return [&job, key]() mutable { RC4(&key, job.in.size(), job.in.data(), job.out.data()); };
}

Pass openssl_rijndael(Job& job) {
  AES_KEY key;
  (job.encrypts ? AES_set_encrypt_key : AES_set_decrypt_key)(job.key.data(), 8 * static_cast<int>(job.key.size()),
                                                             &key);
  return [&job, key] {
    AES_cbc_encrypt(job.in.data(), job.out.data(), job.in.size(), &key, job.nonce.data(), job.encrypts ? 1 : 0);
  };
}

Pass pass;

void run(const std::vector<std::string>& arguments) {
  const std::map<std::string, Pass (*)(Job&)> ciphers{{"cryptopp 3des", cryptopp_cbc<CryptoPP::DES_EDE3>},
                                                      {"cryptopp blowfish", cryptopp_cbc<CryptoPP::Blowfish>},
                                                      {"cryptopp idea", cryptopp_cbc<CryptoPP::IDEA>},
                                                      {"cryptopp mars", cryptopp_cbc<CryptoPP::MARS>},
                                                      {"cryptopp rc4", cryptopp_pass<CryptoPP::Weak::ARC4>},
                                                      {"cryptopp rc6", cryptopp_cbc<CryptoPP::RC6>},
                                                      {"cryptopp rijndael", cryptopp_rijndael},
                                                      {"cryptopp twofish", cryptopp_cbc<CryptoPP::Twofish>},
                                                      {"openssl 3des", openssl_3des},
                                                      {"openssl blowfish", openssl_blowfish},
                                                      {"openssl rc4", openssl_rc4},
                                                      {"openssl rijndael", openssl_rijndael}};
  const Bytes input(std::istreambuf_iterator<char>(std::cin), {});
  static Job job{from_hex(arguments.at(3)), from_hex(arguments.at(4)), input, input, arguments.at(2) != "decrypt"};
  pass = ciphers.at(arguments[0] + " " + arguments[1])(job);
  pass();
  std::cout.write(reinterpret_cast<const char*>(job.out.data()), std::ssize(job.out));
  if (arguments[2] != "time") return;
  static cs_timing timing;
  cs_time([] { pass(); }, std::array<uint64_t, 3>{}.data(), &timing);
  std::cout.write(reinterpret_cast<const char*>(&timing), sizeof timing);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "peers: " << error.what() << '\n';
    return 2;
  }
}
