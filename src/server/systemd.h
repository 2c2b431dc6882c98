#ifndef TAMIS_SERVER_SYSTEMD_H_
#define TAMIS_SERVER_SYSTEMD_H_

namespace tamis {

// Lets systemd start the units that wait for this one, as sd_notify(3) does.
// Outside a unit of Type=notify it does nothing.
void TellSystemdReady();

}  // namespace tamis

#endif  // TAMIS_SERVER_SYSTEMD_H_
