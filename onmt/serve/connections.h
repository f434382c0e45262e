#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace onmt {

// The threads that serve connections, and the memory for their requests' bodies. When either runs
// out, the client that has kept us waiting longest is cut off, so that it delays nobody else.
class Connections {
 public:
  Connections(std::size_t threads, std::size_t body_bytes);
  ~Connections();  // Waits for those that are open.
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;

  // Waits for a free thread, and leaves the work to it.
  void serve(std::function<void()> work);

  // One connection, from its own thread.
  class Client {
   public:
    Client(Connections& all, int socket);
    ~Client();
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    // Whether it is now our turn to work, or the client's to send or to read.
    void set_our_turn(bool is_ours);

    // Replaces its earlier claim. False if other requests leave no room.
    bool claim(std::size_t body_bytes);

   private:
    friend Connections;

    Connections& all_;
    int socket_;
    bool is_our_turn_ = false;
    bool is_cut_off_ = false;
    std::size_t body_bytes_ = 0;
    std::chrono::steady_clock::time_point waited_since_ = std::chrono::steady_clock::now();
  };

 private:
  struct Worker {
    std::condition_variable woken;
    std::function<void()> work;
    std::thread thread;
  };

  void run(Worker& worker);
  bool cut_off_stalled(std::chrono::milliseconds patience, bool with_body);

  std::list<Worker> workers_;
  std::mutex mutex_;  // Guards the rest, and each worker's work.
  std::condition_variable has_room_;
  std::vector<Worker*> idle_;
  std::list<Client*> clients_;
  std::size_t free_body_bytes_;
  bool is_closing_ = false;
};

}  // namespace onmt
