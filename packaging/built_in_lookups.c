// A static program that follows /etc/nsswitch.conf loads the host's modules, and with them a second
// C library, which crashes it unless the two are of one version. So it keeps to those built in.
#include <nss.h>

__attribute__((constructor)) static void use_built_in_lookups(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("services", "files");
}
