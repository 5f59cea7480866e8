// The stores in flight, searchable by byte.
// They are chained by 8-byte granule, youngest first. A store takes its bytes away from older ones, which keeps
// the chains short however deep the window is. Only the bytes that no later store has taken need memory.
#pragma once

#include <cstdint>

#include "timing/machine.h"
#include "timing/ring.h"

namespace ciphersim::timing {

class StoreQueue {
 public:
  // This describes the stores in flight that wrote any of a load's bytes.
  struct Overlap {
    Cycle data_ready = 0;     // They are all done by this cycle, which is 0 when there is none.
    Cycle retired = 0;        // The youngest is in the cache by this cycle.
    Cycle address_known = 0;  // They all have their addresses by this cycle.
    bool covered = false;     // The youngest holds every byte of the load.
    // The youngest is one of the latest, and holds those bytes and no others, or the load takes its lower 32 bits.
    bool renamable = false;
  };

  // Only the latest `renamed_stores` can give a load its value at renaming.
  StoreQueue(int in_flight, int renamed_stores);

  [[gnu::always_inline]] inline void add(uint32_t address, uint32_t bytes, Cycle dispatch, Cycle address_known,
                                         Cycle done, Cycle retired);

  [[nodiscard, gnu::always_inline]] inline Overlap find(uint32_t address, uint32_t bytes, Cycle dispatch) const;

 private:
  struct Piece {
    uint64_t older;
    uint64_t store;
    Cycle address_known;
    Cycle done;
    Cycle retired;
    uint32_t granule;
    uint8_t live_bytes;
    uint8_t store_bytes;
    uint8_t chain_bytes;  // No piece in flight, from this one down its chain, has any other byte of its granule.
  };

  // Calls `visit(granule, byte mask)` for each granule of an access.
  [[gnu::always_inline]] static void for_each_granule(uint32_t address, uint32_t bytes, const auto& visit) {
    uint32_t granule = address / 8, end = (address % 8) + bytes;
    uint32_t mask = 0xFF << (address % 8);
    for (; end > 8; end -= 8, mask = 0xFF) visit(granule++, static_cast<uint8_t>(mask));
    if (bytes != 0) visit(granule, static_cast<uint8_t>(mask & ((1U << end) - 1)));
  }

  static uint32_t hash(uint32_t granule) { return granule ^ (granule >> 10) ^ (granule >> 20); }
  [[nodiscard]] bool in_flight(uint64_t piece, Cycle dispatch) const {
    return piece + pieces_.size() > next_piece_ && pieces_[piece].retired > dispatch;
  }

  void compact(Cycle dispatch);

  uint64_t most_pieces_;
  uint64_t renamed_stores_;
  uint64_t stores_ = 0;
  uint64_t next_piece_ = 1;
  // A ring that is smaller than `most_pieces_` has the pieces from the first of these, and is compacted at the second.
  uint64_t first_piece_ = 1;
  uint64_t full_at_;
  Ring<Piece> pieces_;
  Ring<uint64_t> youngest_;  // Each chain starts here, by the hash of its granules.
};

void StoreQueue::add(uint32_t address, uint32_t bytes, Cycle dispatch, Cycle address_known, Cycle done, Cycle retired) {
  if (next_piece_ >= full_at_) [[unlikely]]
    compact(dispatch);
  const uint64_t store = ++stores_;
  for_each_granule(address, bytes, [&](uint32_t granule, uint8_t mask) __attribute__((always_inline)) {
    uint64_t& youngest = youngest_[hash(granule)];
    const uint8_t chain_bytes = in_flight(youngest, dispatch) ? pieces_[youngest].chain_bytes : 0;
    uint8_t unclaimed = mask & chain_bytes;
    for (uint64_t* link = &youngest; unclaimed != 0 && in_flight(*link, dispatch);) {
      Piece& older = pieces_[*link];
      if (older.granule == granule) {
        unclaimed &= ~older.live_bytes;
        older.live_bytes &= ~mask;
      }
      if (older.live_bytes == 0) {
        *link = older.older;
      } else {
        link = &older.older;
      }
    }
    pieces_[next_piece_] = {youngest,
                            store,
                            address_known,
                            done,
                            retired,
                            granule,
                            mask,
                            static_cast<uint8_t>(bytes),
                            static_cast<uint8_t>(chain_bytes | mask)};
    youngest = next_piece_++;
  });
}

StoreQueue::Overlap StoreQueue::find(uint32_t address, uint32_t bytes, Cycle dispatch) const {
  Overlap overlap;
  const Piece* youngest = nullptr;
  bool is_covered = true;
  for_each_granule(address, bytes, [&](uint32_t granule, uint8_t mask) __attribute__((always_inline)) {
    for (uint64_t at = youngest_[hash(granule)]; in_flight(at, dispatch); at = pieces_[at].older) {
      const Piece& piece = pieces_[at];
      if ((piece.chain_bytes & mask) == 0) break;
      if (piece.granule != granule || (piece.live_bytes & mask) == 0) continue;
      if (youngest == nullptr || piece.store != youngest->store) {
        is_covered &= youngest == nullptr;
        if (youngest == nullptr || piece.store > youngest->store) youngest = &piece;
        overlap.data_ready = later(overlap.data_ready, piece.done);
        overlap.address_known = later(overlap.address_known, piece.address_known);
      }
      mask &= ~piece.live_bytes;
      if (mask == 0) return;
    }
    is_covered = false;
  });
  if (youngest == nullptr) return overlap;
  const bool fits = youngest->store_bytes == bytes || (youngest->store_bytes == 8 && bytes == 4 && address % 8 == 0);
  overlap.retired = youngest->retired;
  overlap.covered = is_covered;
  overlap.renamable = fits && is_covered && stores_ - youngest->store < renamed_stores_;
  return overlap;
}

}  // namespace ciphersim::timing
