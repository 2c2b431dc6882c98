// The parts of Boost.Asio that the daemon uses. Only its sockets include this,
// since it is slow to compile.

#ifndef TAMIS_SERVER_ASIO_H_
#define TAMIS_SERVER_ASIO_H_

// Boost 1.74 uses std::exchange without including it.
#include <utility>
// clang-format off
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
// clang-format on

namespace tamis {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

// TCP and Unix sockets alike.
using Transport = asio::generic::stream_protocol;
using Socket =
    asio::basic_stream_socket<Transport, asio::io_context::executor_type>;
using Acceptor =
    asio::basic_socket_acceptor<Transport, asio::io_context::executor_type>;

}  // namespace tamis

#endif  // TAMIS_SERVER_ASIO_H_
