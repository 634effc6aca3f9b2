#include "base/system/windows/rights.h"

#include "base/system/disk.h"

#include <aclapi.h>
#include <io.h>
#include <sddl.h>
#include <stdio.h>

#define WRITING                                                                                              \
    (FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE |      \
     GENERIC_ALL)
/* TrustedInstaller, which may write all of Program Files. */
#define INSTALLER "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

typedef struct account {
    char id[192]; /* "S-1-5-18"; empty if it is not known */
} account;

static account account_of(PSID id) {
    account named = {""};
    char *text = NULL;
    if (ConvertSidToStringSidA(id, &text))
        snprintf(named.id, sizeof named.id, "%s", text);
    LocalFree(text);
    return named;
}

static account this_user(void) {
    union {
        TOKEN_USER token;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return (account){""};
    bool is_known = GetTokenInformation(token, TokenUser, &user, sizeof user, &size);
    CloseHandle(token);
    return is_known ? account_of(user.token.User.Sid) : (account){""};
}

/* A folder at the top of a drive would otherwise inherit every user's right to change it. */
void *tgi_private_rights(void) {
    char text[320];
    PSECURITY_DESCRIPTOR rights = NULL;
    snprintf(text, sizeof text, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)", this_user().id);
    ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &rights, NULL);
    return rights;
}

void *tgi_rights_of(const tgi_wide_path *path) {
    PSECURITY_DESCRIPTOR rights = NULL;
    GetNamedSecurityInfoW(path->text, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, NULL, NULL,
                          &rights);
    return rights;
}

static bool is_trusted(PSID id) {
    account named = account_of(id);
    return IsWellKnownSid(id, WinLocalSystemSid) || IsWellKnownSid(id, WinBuiltinAdministratorsSid) ||
           strcmp(named.id, "S-1-3-4") == 0 /* whoever owns it */ || strcmp(named.id, INSTALLER) == 0 ||
           (*named.id && strcmp(named.id, this_user().id) == 0);
}

static PSID other_writer(ACL *list) {
    ACCESS_ALLOWED_ACE *entry;
    for (DWORD i = 0; GetAce(list, i, (void **)&entry); i++)
        if (entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE &&
            !(entry->Header.AceFlags & INHERIT_ONLY_ACE) && (entry->Mask & WRITING) &&
            !is_trusted(&entry->SidStart))
            return &entry->SidStart;
    return NULL;
}

bool tgi_others_can_write(int file, char *how, size_t size) {
    PSID owner = NULL, writer = NULL;
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR rights = NULL;
    GetSecurityInfo((HANDLE)_get_osfhandle(file), SE_FILE_OBJECT, // NOLINT(performance-no-int-to-ptr)
                    OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, NULL, &list, NULL,
                    &rights);
    bool can = true;
    if (!owner || !list)
        snprintf(how, size, "its drive keeps no access rights; try one with NTFS");
    else if (!is_trusted(owner))
        snprintf(how, size, "it belongs to %s", account_of(owner).id);
    else if ((writer = other_writer(list)))
        snprintf(how, size, "%s may; name a folder that does not exist yet", account_of(writer).id);
    else
        can = false;
    LocalFree(rights);
    return can;
}
