#include "timing/store_queue.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace ciphersim::timing {

namespace {

constexpr int kPiecesPerStore = 8;
constexpr uint64_t kFirstPieces = 1 << 13;
constexpr uint64_t kSparePieces = 64;  // No store has more.

}  // namespace

StoreQueue::StoreQueue(int in_flight, int renamed_stores)
    : most_pieces_(
          std::bit_ceil(std::min<uint64_t>((uint64_t{kPiecesPerStore} * in_flight) + 8, std::max(in_flight, 1 << 19)))),
      renamed_stores_(renamed_stores),
      full_at_(most_pieces_ > kFirstPieces ? kFirstPieces - kSparePieces : UINT64_MAX),
      pieces_(std::min(most_pieces_, kFirstPieces)),
      youngest_(std::clamp<uint64_t>(most_pieces_, 1 << 10, 1 << 18)) {}

// Drops the pieces that have retired or have lost all their bytes, and grows the ring if the rest fill half of it.
void StoreQueue::compact(Cycle dispatch) {
  std::vector<Piece> live;
  for (uint64_t at = first_piece_; at < next_piece_; ++at) {
    if (pieces_[at].live_bytes != 0 && in_flight(at, dispatch)) live.push_back(pieces_[at]);
  }
  if (2 * live.size() > pieces_.size()) pieces_ = Ring<Piece>(2 * pieces_.size());
  // Skipping a whole turn of the ring makes every link to the old places stale.
  first_piece_ = next_piece_ = ((next_piece_ / pieces_.size()) + 2) * pieces_.size();
  full_at_ = pieces_.size() < most_pieces_ ? first_piece_ + pieces_.size() - kSparePieces : UINT64_MAX;
  for (Piece& piece : live) {
    piece.older = std::exchange(youngest_[hash(piece.granule)], next_piece_);
    piece.chain_bytes = UINT8_MAX;
    pieces_[next_piece_++] = piece;
  }
}

}  // namespace ciphersim::timing
